//! Result files: whole, private and versioned.

use crate::sandbox::*;

#[test]
fn save_keeps_a_copy_and_refuses_reserved_names_and_paths() {
    let sandbox = Sandbox::scripted("", "");
    sandbox.run("run --runs 1 --save release").exits(0);
    assert_eq!(sandbox.read("results/demo/release.json"), sandbox.read("results/demo/latest.json"));
    for name in ["latest", "counts", "Counts.json", "../up", "a/b"] {
        sandbox.run(&format!("run --save {name}")).exits(2);
    }
}

#[test]
fn a_broken_run_replaces_no_saved_result_and_exports_nothing() {
    let sandbox = Sandbox::scripted("", "");
    sandbox.run("run --runs 1 --save release").exits(0);
    let good = sandbox.read("results/demo/release.json");
    sandbox.script("on_setup() { exit 4; }");
    sandbox.run("run --save release").exits(3).says("left as it was");
    assert_eq!(sandbox.read("results/demo/release.json"), good);
    sandbox.run("report results/demo/latest.json --format bencher").exits(2).says("no cell");
}

#[test]
fn a_timed_command_is_named_without_environment_values() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("time 'true hunter2hunter2' --runs 1 --json");
    Outcome::of(command.env("TOKEN", "hunter2hunter2")).says("true $TOKEN").omits("hunter2");
}

#[test]
fn a_result_from_a_newer_version_is_refused_and_never_overwritten() {
    let sandbox = Sandbox::scripted("", "");
    let newer = r#"{"schema": "evidence.result/3", "lane": "demo"}"#;
    sandbox.write("results/demo/latest.json", newer);
    sandbox.run("run").exits(2).says("evidence.result/3").says("upgrade evidence");
    sandbox.run("report results/demo/latest.json").exits(2).says("evidence.result/3");
    assert_eq!(sandbox.read("results/demo/latest.json"), newer);
}

#[test]
fn validate_says_no_to_a_damaged_result() {
    let sandbox = Sandbox::scripted("", "");
    sandbox.run("run --runs 1").exits(0);
    let whole = sandbox.read("results/demo/latest.json");
    for (damaged, cause) in [
        (whole.replace("\"status\": \"ok\"", "\"status\": \"fine\""), "/cells/0/status"),
        (whole.replace("\"samples_ns\": [1", "\"samples_ns\": [-1"), "samples_ns"),
        (whole.replace("\"lane\": \"demo\",", ""), "\"lane\" is a required"),
        (whole[..whole.len() / 2].into(), "is not JSON"),
    ] {
        sandbox.write("bad.json", damaged);
        sandbox.run("validate bad.json").exits(1).says(cause);
    }
    sandbox.run("validate missing.json").exits(2);
}

#[test]
fn a_result_holds_no_home_path_or_environment_value() {
    let script = r#"on_setup() { echo "$HOME/notes $PWD $TOKEN $OWN" >&2; exit 1; }"#;
    let sandbox = Sandbox::scripted("env.OWN = 'lane-secret-value'", script);
    Outcome::of(sandbox.command("run").env("HOME", "/home/someone").env("TOKEN", "hunter2hunter2"))
        .exits(3)
        .says("~/notes {root}/lanes/demo $TOKEN $OWN");
    let result = sandbox.read("results/demo/latest.json");
    assert!(
        !["someone", "hunter2", "lane-secret", "projé"]
            .iter()
            .any(|private| result.contains(private))
    );
}

#[test]
fn two_runs_in_one_project_take_turns() {
    let sandbox = Sandbox::scripted("", "on_setup() { echo $WHO >> log; }");
    let children = ["one", "two"].map(|who| {
        sandbox
            .command("run --runs 3")
            .env("WHO", who)
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    });
    children.into_iter().for_each(|child| drop(Outcome::after(child).exits(0)));
    let log = sandbox.read("lanes/demo/log");
    let mut turns: Vec<&str> = log.lines().collect();
    turns.dedup();
    assert_eq!(turns.len(), 2, "{log}");
    sandbox.run("validate results/demo/latest.json").exits(0);
}

#[test]
fn a_write_that_fails_leaves_the_old_file_whole() {
    let sandbox = Sandbox::scripted("", "");
    sandbox.run("run --runs 1").exits(0);
    let old = sandbox.read("results/demo/latest.json");
    // A limit on file size fails a write halfway, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" run --runs 2";
    Outcome::of(sandbox.program("sh").args(["-c", script, EVIDENCE])).exits(3).says("cannot write");
    assert_eq!(sandbox.read("results/demo/latest.json"), old);
    assert_eq!(std::fs::read_dir(sandbox.root.join("results/demo")).unwrap().count(), 1);
}
