//! What a program wrote is shown on the terminal, and reaches nothing that is kept or posted.

use crate::sandbox::*;

/// Each script makes the worker say `MADEUP` in another place.
const SCRIPTS: [&str; 7] = [
    "on_setup() { echo MADEUP >&2; exit 1; }",
    "on_setup() { echo MADEUP; exit 1; }",
    "on_setup() { echo MADEUP >&3; }",
    r#"on_setup() { reply '{"reply": "failed", "message": "MADEUP"}'; exit; }"#,
    "answer() { echo MADEUP$variant; }",
    "answer() { echo MADEUP$$; }",
    "timed_answer() { echo MADEUP; }",
];

#[test]
fn a_result_in_any_format_quotes_no_program() {
    for script in SCRIPTS {
        let sandbox = Sandbox::scripted("", script);
        let mut command = sandbox.command("run --runs 1 --save kept");
        command
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_STEP_SUMMARY", sandbox.root.join("summary"));
        Outcome::of(&mut command).says("MADEUP");
        for file in ["results/demo/kept.json", "results/demo/latest.json", "summary"] {
            assert!(!sandbox.read(file).contains("MADEUP"), "{script}: {file}");
        }
        let piped = sandbox.run("run --runs 1 --json");
        assert!(!piped.stdout.contains("MADEUP") && piped.stderr.contains("MADEUP"), "{script}");
    }
}

#[test]
fn a_comparison_quotes_no_program_and_gives_the_runner_no_command() {
    if !crate::needs::available("git") {
        return;
    }
    let sandbox = Sandbox::scripted("compare.under_test = true", "");
    sandbox.edit("lanes/demo/lane.toml", "variants.b", "variants.'::error::##[x]'");
    crate::revisions::git(&sandbox, "init --quiet");
    crate::revisions::commit(&sandbox);
    for script in
        ["answer() { echo MADEUP; }", "on_setup() { echo ::warning::MADEUP >&2; exit 1; }"]
    {
        sandbox.script(script);
        for format in ["--format markdown", "--json"] {
            let _ = std::fs::remove_dir_all(sandbox.root.join("results"));
            let mut command =
                sandbox.command(&format!("compare HEAD --runs 1 --save kept {format}"));
            command
                .env("GITHUB_ACTIONS", "true")
                .env("XDG_CACHE_HOME", sandbox.root.with_file_name("cache"));
            let outcome = Outcome::of(&mut command).says("MADEUP").omits("##[");
            assert!(!(sandbox.read("results/demo/kept.json") + &outcome.stdout).contains("MADEUP"));
            let mut lines = outcome.stdout.lines().chain(outcome.stderr.lines());
            assert_eq!(lines.find(|line| line.trim_start().starts_with("::")), None);
        }
    }
}
