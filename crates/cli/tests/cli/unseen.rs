//! Failures and omissions that a command could pass over in silence.

use crate::needs::available;
use crate::sandbox::*;

#[test]
fn a_failing_stage_fails_a_command_and_a_hook() {
    let time =
        |script: &str| Outcome::of(Sandbox::new().command("time --shell --runs 1").arg(script));
    time("no_such_program | sort").exits(3).says("no_such_program could not be run");
    time("no_such_program; echo").exits(3).says("install it");
    time("false | cat").exits(3).says("{ false ... || [ $? = 1 ]; }");
    time("{ false || [ $? = 1 ]; } | cat").exits(0);
    time("yes | head -1 | grep n | wc -l").exits(0);
    if available("python3") {
        time("python3 -c 'while True: print(1)' | head -1").exits(0);
        time("python3 -c 'print(1, flush=True); 1 / 0' | head -1").exits(3).says("ZeroDivision");
    }
    Sandbox::with_lane("setup = ['sh', '-c', 'cat absent | sort']\nvariants.a.command = 'echo'")
        .run("check")
        .exits(3)
        .says("stage `cat` failed");
}

#[test]
fn a_stage_that_starts_to_fail_while_timing_is_caught() {
    let script = "echo >> runs; [ $(wc -l < runs) -lt 7 ] | cat";
    let sandbox = Sandbox::with_lane(&format!("shell = true\nvariants.a.command = '{script}'"));
    sandbox.run("run --runs 1").exits(3).says("failed with code 1");
}

#[test]
fn a_shell_behind_a_wrapper_is_checked() {
    let check = |script: &str| {
        let command = format!("['env', 'A=1', 'nice', 'sh', '-c', '{script}']");
        Sandbox::with_lane(&format!("variants.a.command = {command}")).run("check --accept")
    };
    check("cat nofile | sort").exits(3).says("stage `cat` failed");
    check("yes | head -1").exits(0);
}

#[test]
fn a_value_stays_text_in_a_checked_pipeline() {
    let lane = r#"axes.v = ["it's | $(false); `x`"]
        variants.a.command = ["echo", "{v}"]
        variants.b = { command = "echo {v} | cat; true", shell = true }"#;
    Sandbox::with_lane(lane).run("check").exits(0).says("pass same_answer");
}

#[test]
fn docs_needs_a_marker_in_one_of_its_files() {
    let sandbox = Sandbox::scripted("", "");
    sandbox.run("run --runs 1").exits(0);
    sandbox.write("plain.md", "<!-- a comment -->\n```\n<!-- evidence: a.json -->\n```\n");
    sandbox.write("table.md", "<!-- evidence: results/demo/latest.json -->\n<!-- /evidence -->\n");
    for line in ["docs plain.md", "docs plain.md --check"] {
        sandbox.run(line).exits(2).says("no marker outside code blocks in plain.md");
    }
    sandbox.run("docs plain.md table.md").exits(0);
    sandbox.run("docs plain.md table.md --check").exits(0);
    sandbox.write("plain.md", "\n<!-- evidnce: results/demo/latest.json -->\n");
    sandbox.run("docs plain.md table.md --check").exits(2).says("plain.md:2: this is almost");
}

#[test]
fn a_misnamed_lane_file_is_named_and_shared_folders_are_not() {
    let sandbox = Sandbox::with_lane("variants.a.command = 'echo'\nvariants.b.command = 'echo'");
    for file in [
        "shared/lane.py",
        "shared/pyproject.toml",
        "shared/lane.toml.tmpl",
        "__pycache__/lane.cpython-311.pyc",
        "demo/lane.toml.orig",
        ".aside/lane.toml",
    ] {
        sandbox.write(&format!("lanes/{file}"), "");
    }
    sandbox.run("check").exits(0);
    for file in ["lane.toml.txt", "Lane.toml", "lane.yaml", "lanes.toml", "deeper/lane.toml"] {
        sandbox.write(&format!("lanes/other/{file}"), "");
        sandbox.run("check").exits(2).says(&format!("lanes/other/{file}"));
        sandbox.run("check --lane demo").exits(0);
        std::fs::remove_dir_all(sandbox.root.join("lanes/other")).unwrap();
    }
}

#[test]
fn a_failed_init_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let entries = || sandbox.root.read_dir().unwrap().count();
    sandbox.run(&format!("init {} --with python", "n".repeat(300))).says("too long");
    assert_eq!(entries(), 0);

    std::fs::create_dir(sandbox.root.join(".gitignore")).unwrap();
    for line in ["init demo --with rust", "time true --runs 1 --save-lane demo"] {
        assert_ne!(sandbox.run(line).says(".gitignore").code, Some(0));
        assert_eq!(entries(), 1);
    }
    std::fs::remove_dir(sandbox.root.join(".gitignore")).unwrap();

    if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
        sandbox.write(".gitignore", "mine");
        let outcome = Outcome::of(sandbox.command("init demo --with node").stdout(full));
        assert_ne!(outcome.code, Some(0));
        assert_eq!((entries(), sandbox.read(".gitignore")), (1, "mine".into()));
    }
}
