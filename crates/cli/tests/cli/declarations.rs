//! Metrics, tolerances and columns by name, and workers that list their own cases.

use serde_json::json;

use crate::sandbox::*;

fn counting(ops: u32) -> String {
    format!(r#"counters() {{ echo '"ops": {{"total": {ops}}}'; }}"#)
}

#[test]
fn a_result_declares_each_of_its_counters() {
    let script = r#"counters() { echo '"ops": {"total": 1}, "alloc.bytes": {"total": 8}'; }"#;
    let metrics = &Sandbox::scripted("", script).run("check --json").exits(0).json()["metrics"];
    assert_eq!(
        metrics["ops"],
        json!({ "unit": "count", "precision": "exact", "labels": "text", "tracking": "always" })
    );
    assert_eq!(
        [&metrics["alloc.bytes"]["unit"], &metrics["alloc.bytes"]["tracking"]],
        ["bytes", "when_named"]
    );
}

#[test]
fn a_tolerance_holds_in_accepted_counts_and_in_compare() {
    let sandbox = Sandbox::scripted("tolerance.ops = '1%'", &counting(1_400_000));
    sandbox.run("check --accept").exits(0);
    sandbox.run("run --runs 1 --save old").exits(0);
    for (ops, code) in [(1_400_004, 0), (1_414_001, 1)] {
        sandbox.script(&counting(ops));
        sandbox.run("run --runs 1").exits(code);
        sandbox.run("compare results/demo/old.json results/demo/latest.json").exits(code);
    }
}

#[test]
fn a_name_that_stands_for_nothing_is_refused_with_its_line_and_the_nearest_one() {
    for (rule, advice) in [
        ("tables.t = { kind = 'ledger', columns = ['speed_up'] }", "did you mean `speedup`"),
        ("tables.t = { kind = 'curve', columns = ['time.p59'] }", "did you mean `time.p"),
        ("tables.t = { kind = 'curve', columns = ['disjoint'] }", "show it in a `ledger`"),
        ("tables.t = { kind = 'stages', columns = ['prase'] }", "did you mean `parse`"),
        ("tolerance.opps = 5", "did you mean `ops`"),
        ("tolerance.ops = 0.01", "write a whole number, or a share"),
        ("tolerance.'time.p50' = '5%'", "use --margin"),
    ] {
        let sandbox = Sandbox::scripted(rule, r#"stages() { echo '{"parse": 10}'; }"#);
        sandbox.run("run --runs 1").exits(2).says("lanes/demo/lane.toml:1:").says(advice);
        assert!(!sandbox.has("results"));
    }
    let gated = Sandbox::scripted("gates.g = { metric = 'fs.opne', max = 1 }", "");
    gated.run("check").exits(3).says("did you mean `fs.open`");
}

fn listing(cases: &str) -> Sandbox {
    let sandbox = Sandbox::scripted(
        "axes = { kind = ['x'], n = [1] }\nvariants.c.command = 'printf same'",
        "",
    );
    sandbox.edit(
        "lanes/demo/worker.sh",
        r#""protocol": 1"#,
        &format!(r#""protocol": 1, "cases": {cases}"#),
    );
    sandbox
}

#[test]
fn a_worker_can_list_its_own_cases() {
    let sandbox = listing(
        r#"[{"n": 1, "kind": "x"}, {"n": 10, "kind": "x"}, {"n": 100, "kind": "x"}, {"n": 7, "kind": "y"}]"#,
    );
    let result = sandbox.run("check --accept --json").exits(0).json();
    assert_eq!(
        each(&result["cells"], "/variant"),
        json!(["c", "a", "b", "a", "b", "a", "b", "a", "b"])
    );
    assert_eq!(each(&result["slopes"], "/slope"), json!([1.0, 1.0]));
    let picked = sandbox.run("check --variant a --set kind=y --json").exits(0).json();
    assert_eq!(each(&picked["cells"], "/counters/ops"), json!([7]));
    sandbox.edit("lanes/demo/worker.sh", r#", {"n": 7, "kind": "y"}"#, "");
    sandbox
        .run("check")
        .exits(1)
        .says("a kind=y n=7: it has accepted counts, but the lane no longer");
}

#[test]
fn a_listed_case_must_fit_the_axes() {
    for (cases, cause) in [
        ("[]", "it lists 0 cases"),
        (r#"[{"n": 1}]"#, "no value for the axis `kind`"),
        (r#"[{"n": 1, "knid": "x"}]"#, "did you mean `kind`"),
        (r#"[{"n": 1, "kind": "x"}, {"kind": "x", "n": 1}]"#, "one case twice"),
    ] {
        listing(cases).run("check").exits(2).says(cause);
    }
}
