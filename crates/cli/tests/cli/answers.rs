//! Answers of several inputs, and output that is no answer.

use serde_json::json;

use crate::sandbox::*;

/// Two inputs, whose answers are `first` and `second`.
fn answering(first: &str, second: &str) -> String {
    format!(
        "inputs() {{ echo 2; }}; answer() {{ [ $input = 0 ] && echo {first} || echo {second}; }}"
    )
}

#[test]
fn answers_that_join_to_the_same_bytes_differ_for_accepted_counts_and_compare() {
    let sandbox = Sandbox::scripted("", &answering("1", "23"));
    sandbox.run("check --accept").exits(0);
    sandbox.run("run --runs 1 --save old").exits(0);
    let hash = sandbox.latest()["cells"][0]["answer"].clone();
    sandbox.script(&answering("12", "3"));
    let how = "the answer changed: at input 0 it has 2 bytes instead of 1";
    sandbox.run("run --runs 1").exits(1).says(how);
    assert_eq!(sandbox.latest()["cells"][0]["answer"], hash);
    sandbox.run("compare results/demo/old.json results/demo/latest.json").exits(1).says(how);
}

#[test]
fn they_differ_between_variants_too() {
    let script = format!(
        "{}; on_setup() {{ [ $variant = a ] || {{ {}; }} }}",
        answering("1", "23"),
        answering("12", "3")
    );
    Sandbox::scripted("", &script).run("check").exits(1).says("differs from that of a: input 0");
}

#[test]
fn inputs_that_change_between_the_counting_processes_are_an_error() {
    let sandbox =
        Sandbox::scripted("", "on_setup() { echo >> starts; }; inputs() { wc -l < starts; }");
    sandbox.run("check").exits(3).says("inputs change between processes");
}

#[test]
fn output_that_is_no_answer_is_never_hashed_or_compared() {
    let variants = "shell = true\nvariants.c.command = 'echo $$'";
    let sandbox =
        Sandbox::scripted(&format!("answer = false\n{variants}"), "answer() { echo $$; }");
    sandbox.run("check --accept").exits(0).omits("answer is").omits("same_answer");
    sandbox.run("run --runs 2 --save old").exits(0).omits("answer changes");
    assert_eq!(each(&sandbox.latest()["cells"], "/answer"), json!([null, null, null]));
    sandbox.run("compare results/demo/old.json results/demo/latest.json").exits(0);
    sandbox.edit("lanes/demo/lane.toml", "answer = false", "");
    sandbox.run("check").exits(3).says("set `answer = false`");
}

#[test]
fn one_variant_can_opt_out_while_the_others_must_still_agree() {
    let sandbox = Sandbox::scripted("variants.c = { command = 'echo other', answer = false }", "");
    sandbox.run("check").exits(0).says("pass same_answer");
    sandbox.script("answer() { echo $variant; }");
    sandbox.run("check").exits(1).says("b: the answer differs from that of a");
}

#[test]
fn an_unstable_answer_is_an_error_for_every_command_that_would_hold_it() {
    let sandbox = Sandbox::with_lane("shell = true\nvariants.a.command = 'echo $$'");
    for line in ["check", "check --accept", "run --runs 1 --save old"] {
        sandbox.run(line).exits(3).says("set `answer = false`");
    }
    sandbox
        .run("compare results/demo/old.json results/demo/latest.json")
        .exits(3)
        .says("set `answer = false`");
    assert!(!sandbox.has("results/demo/counts.json"));
    sandbox.run("time --shell 'echo $$' --runs 1").exits(0).says("The answer changes");
}
