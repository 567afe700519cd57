//! Whole outputs for files that release 0.1.0 wrote, held to the text in snapshots/.
//!
//! After a change that is meant to alter an output, run these tests with `INSTA_UPDATE=always` and
//! review the diff. `--json` output is left out, because a format may gain fields.

use insta::assert_snapshot;

use crate::sandbox::*;

/// The scripted fixtures, in a project that has their lanes and accepted counts.
fn project() -> Sandbox {
    let sandbox = Sandbox::scripted("", "");
    for (from, to) in [
        ("lane.toml", "lanes/demo/lane.toml"),
        ("commands.toml", "lanes/commands/lane.toml"),
        ("counts.json", "results/demo/counts.json"),
        ("old.json", "old.json"),
        ("new.json", "new.json"),
        ("commands.json", "commands.json"),
    ] {
        sandbox.write(to, std::fs::read(fixtures().join("scripted").join(from)).unwrap());
    }
    sandbox
}

/// What a command that must exit with `code` prints, on both streams.
#[track_caller]
fn printed(sandbox: &Sandbox, line: &str, code: i32) -> String {
    let Outcome { stdout, stderr, .. } = sandbox.run(line).exits(code);
    if stderr.is_empty() { stdout } else { format!("{stdout}--- stderr ---\n{stderr}") }
}

/// Makes one test for each snapshot, so that a failure hides no other.
macro_rules! golden {
    ($($name:ident: $line:literal exits $code:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_snapshot!(stringify!($name), printed(&project(), $line, $code), $line);
        }
    )*};
}

golden! {
    report_markdown: "report new.json commands.json" exits 0,
    report_html: "report new.json commands.json --format html" exits 0,
    report_svg: "report new.json --format svg" exits 0,
    report_svg_of_one_table: "report new.json --format svg --table reordered_curve" exits 0,
    report_csv: "report new.json commands.json --format csv" exits 0,
    report_junit: "report new.json commands.json --format junit" exits 0,
    report_bencher: "report new.json commands.json --format bencher-v0" exits 0,
    report_github_action: "report new.json commands.json --format github-action" exits 0,
    check_from_a_broken_run: "check --from new.json" exits 3,
    check_from_a_run_of_other_variants: "check --from old.json" exits 3,
    check_from_a_passing_run: "check --from commands.json" exits 0,
    compare_text: "compare old.json new.json" exits 3,
    compare_markdown: "compare old.json new.json --format markdown" exits 3,
    compare_unchanged: "compare old.json old.json" exits 0,
}

#[test]
fn built_in_releases() {
    let sandbox = Sandbox::new();
    for lane in ["long_context_cost", "long_context_fill", "relation_hydration", "session_startup"]
    {
        let path = format!("results/{lane}/release.json");
        sandbox.write(&path, std::fs::read(fixtures().join(&path)).unwrap());
        let line = format!("report {path}");
        assert_snapshot!(format!("release_{lane}"), printed(&sandbox, &line, 0), &line);
    }
}

#[test]
fn docs() {
    let sandbox = project();
    let markers = [
        "old.json table=two_variants",
        "new.json table=reordered_ledger",
        "new.json plot=curve.svg",
        "commands.json",
    ];
    let blocks = markers.map(|it| format!("<!-- evidence: {it} -->\nstale\n<!-- /evidence -->\n"));
    sandbox.write("README.md", format!("# Title\n\n{}", blocks.join("\nText between.\n\n")));
    let said = printed(&sandbox, "docs README.md", 0);
    let document = sandbox.read("README.md");
    assert_snapshot!("docs", format!("{said}--- README.md ---\n{document}"), "docs README.md");
    assert_eq!(sandbox.read("curve.svg"), printed(&sandbox, "report new.json --format svg", 0));

    sandbox.edit("README.md", "| twice | 2 |", "| twice | 3 |");
    let line = "docs README.md --check";
    assert_snapshot!("docs_check", printed(&sandbox, line, 1), line);
}
