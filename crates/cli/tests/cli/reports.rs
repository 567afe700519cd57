//! Reports and documents.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::sandbox::*;

const HOSTILE: &str = "=1+1|<b>*x*</b>,\"../y\"";
const DOCUMENT: &str = "# Title  \n\n<!-- evidence: results/demo/latest.json table=results -->\nstale\n<!-- /evidence -->\n\n\
    <!-- evidence: results/demo/latest.json plot=curve.svg -->\n<!-- /evidence -->\nThe end.";

fn measured() -> Sandbox {
    let sandbox =
        Sandbox::scripted("axes.n = [1, 10, 100]\ngates.g = { metric = 'ops', max = 10 }", "");
    sandbox.edit("lanes/demo/lane.toml", "variants.b", &format!("variants.'{HOSTILE}'"));
    sandbox.run("run --runs 2").exits(1);
    sandbox
}

fn report(sandbox: &Sandbox, format: &str) -> Outcome {
    sandbox.run(&format!("report results/demo/latest.json --format {format}")).exits(0)
}

#[test]
fn names_stay_text_in_every_format() {
    let sandbox = measured();
    report(&sandbox, "markdown").says(r"| =1+1\|&lt;b&gt;\*x\*&lt;/b&gt;,");
    report(&sandbox, "csv").says(r#"demo,"'=1+1|<b>*x*</b>,""../y""",ok,2,1000000,"#);
    for format in ["html", "svg", "junit"] {
        report(&sandbox, format).says("&lt;b&gt;*x*").omits("<b>*x*");
    }
    report(&sandbox, "html").omits("<script").omits("http").omits("src=").omits("NaN");
}

#[test]
fn exports_have_the_shapes_that_their_consumers_publish() {
    let sandbox = measured();
    let latency = json!({ "value": 1e7, "lower_value": 1e7, "upper_value": 1e7 });
    let bencher = report(&sandbox, "bencher-v0").json();
    let current = report(&sandbox, "bencher").json();
    for (name, measures) in bencher.as_object().unwrap() {
        assert_eq!(current[name], json!([{ "measures": measures }]));
    }
    assert_eq!(bencher["demo/a n=10"]["ops"], json!({ "value": 10 }));
    for (key, value) in latency.as_object().unwrap() {
        assert!(
            (bencher["demo/a n=10"]["latency"][key].as_f64().unwrap() - value.as_f64().unwrap())
                .abs()
                <= 1.0
        );
    }
    let action = report(&sandbox, "github-action").json();
    assert_eq!(action[1], json!({ "name": "demo/a n=1 ops", "unit": "count", "value": 1 }));
    assert!(
        action[0]["value"] == 1e6 && action[0]["unit"] == "ns" && action[0]["range"].is_string()
    );
    report(&sandbox, "junit")
        .says(r#"tests="2""#)
        .says(r#"failures="1""#)
        .says("<failure message=\"fail: ops &lt;= 10\">a n=100: ops is 100");
}

#[test]
fn one_edited_digit_fails_the_check_with_a_diff_and_nothing_is_written() {
    let sandbox = measured();
    sandbox.write("README.md", DOCUMENT);
    sandbox.run("docs README.md --check").exits(1);
    assert!(!sandbox.has("curve.svg"));
    sandbox.run("docs README.md").exits(0);
    let generated = sandbox.read("README.md");
    assert!(generated.starts_with("# Title  \n\n<!--") && generated.ends_with("-->\nThe end."));
    assert!(
        generated.contains("2 runs · FAIL: 1 gate passed, 1 failed") && sandbox.has("curve.svg")
    );
    std::fs::remove_dir_all(sandbox.root.join("lanes/demo")).unwrap();
    Outcome::of(
        sandbox.command("docs README.md --check").env("TZ", "Asia/Tokyo").env("LC_ALL", "de_DE"),
    )
    .exits(0);

    sandbox.edit("README.md", "| 10.0 ms |", "| 19.0 ms |");
    let edited = sandbox.read("README.md");
    sandbox
        .run("docs README.md --check")
        .exits(1)
        .says("-| 10 | a | 10 | 19.0 ms")
        .says("+| 10 | a | 10 | 10.0 ms");
    assert_eq!(sandbox.read("README.md"), edited);
}

#[test]
fn a_document_keeps_its_line_ends_permissions_and_link() {
    let sandbox = measured();
    sandbox.write("real.md", format!("\u{feff}{}", DOCUMENT.replace('\n', "\r\n")));
    std::fs::set_permissions(sandbox.root.join("real.md"), PermissionsExt::from_mode(0o664))
        .unwrap();
    std::os::unix::fs::symlink("real.md", sandbox.root.join("link.md")).unwrap();
    sandbox.run("docs link.md").exits(0);
    let text = sandbox.read("real.md");
    assert!(
        text.starts_with('\u{feff}')
            && text.contains("10.0 ms")
            && !text.replace("\r\n", "").contains('\n')
    );
    assert!(sandbox.root.join("link.md").is_symlink());
    assert_eq!(
        sandbox.root.join("real.md").metadata().unwrap().permissions().mode() & 0o777,
        0o664
    );
}

#[test]
fn a_bad_marker_or_result_is_refused_with_its_line() {
    let sandbox = measured();
    sandbox.write("logo.svg", "<svg>mine</svg>");
    for (from, to, cause) in [
        ("curve.svg", "logo.svg", "not a plot that evidence drew"),
        ("table=results", "table=resluts", "README.md:3: demo has no table"),
        ("curve.svg", "../x.svg", "README.md:7:"),
    ] {
        sandbox.write("README.md", DOCUMENT.replace(from, to));
        sandbox.run("docs README.md").exits(2).says(cause);
    }
    sandbox.write("README.md", DOCUMENT);
    let mut result = sandbox.latest();
    for (status, cause) in
        [("interrupted", "was interrupted"), ("pass", "hides that the gate `g` did not pass")]
    {
        result["status"] = json!(status);
        sandbox.write("results/demo/latest.json", result.to_string());
        sandbox.run("docs README.md").exits(2).says(cause);
    }
    assert_eq!(sandbox.read("README.md"), DOCUMENT);
}
