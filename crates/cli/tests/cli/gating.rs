//! Accepted counts, saved results and GitHub Actions.

use serde_json::json;

use crate::sandbox::*;

fn statements(per_row: u32) -> String {
    format!(
        r#"counters() {{ echo '"sql.statements": {{"total": {}, "labels": {{"SELECT 1 FROM orders": 1, "SELECT * FROM items WHERE id = 7": {per_row}}}}}'; }}"#,
        per_row + 1
    )
}

fn accepted(script: &str) -> Sandbox {
    let sandbox = Sandbox::scripted("axes.n = [1, 10, 100]", script);
    sandbox.run("check --accept").exits(0);
    sandbox.run("check").exits(0).says("pass accepted_counts");
    sandbox
}

#[test]
fn a_count_that_moves_either_way_fails_and_shows_the_statement() {
    let sandbox = accepted(&statements(53));
    sandbox.run("validate results/demo/counts.json").exits(0);
    sandbox.script(&statements(54));
    sandbox
        .run("check")
        .exits(1)
        .says("a n=1: sql.statements went from 54 to 55")
        .says("53 → 54 × SELECT * FROM items WHERE id = ?");
    sandbox.script(&statements(1));
    sandbox.run("check").exits(1).says("went from 54 to 2").omits("FROM orders");
    sandbox.run("check --accept").exits(0);
    sandbox.run("check").exits(0);
}

#[test]
fn zero_to_one_fails_without_a_ratio_and_a_slower_host_passes() {
    let zero = r#"counters() { echo '"ops": {"total": 0}'; }"#;
    let sandbox = accepted(zero);
    sandbox.script(&format!("{zero}\nnanoseconds() {{ echo $((n * 3000000)); }}"));
    sandbox.run("run --runs 2").exits(0);
    sandbox.script(&zero.replace('0', "1"));
    sandbox.run("check").exits(1).says("ops went from 0 to 1").omits("inf");
}

#[test]
fn whatever_is_renamed_or_changed_fails_by_name() {
    let sandbox = accepted("");
    sandbox.script(r#"counters() { echo '"steps": {"total": 1}'; }"#);
    sandbox.run("check").exits(1).says("ops was 10 and is no longer reported").says("steps is new");
    sandbox.script("answer() { echo other; }");
    sandbox.run("check").exits(1).says("the answer changed");
    sandbox.script("");
    sandbox.edit("lanes/demo/lane.toml", "variants.b", "variants.c");
    sandbox
        .run("check")
        .exits(1)
        .says("b n=1: it has accepted counts, but the lane no longer has it")
        .says("c n=1: this cell is new");
    std::fs::rename(sandbox.root.join("lanes/demo"), sandbox.root.join("lanes/other")).unwrap();
    for line in ["check", "run --runs 1"] {
        sandbox.run(line).exits(1).says("the lane `demo` has accepted counts but no longer exists");
    }
}

#[test]
fn counts_that_break_a_gate_are_not_accepted() {
    let sandbox = Sandbox::scripted("gates.none = { metric = 'ops', max = 0 }", "");
    sandbox.run("check --accept").exits(1).says("Nothing was accepted");
    assert!(!sandbox.has("results"));
}

#[test]
fn only_a_seed_that_the_user_chose_skips_accepted_counts() {
    let sandbox = accepted("");
    sandbox.run("check --seed 2").exits(0).says("skipped accepted_counts");
    sandbox.run("check --seed 2 --accept").exits(0);
    sandbox.run("check").exits(3).says("accepted with --seed 2");
}

#[test]
fn accepting_is_repeatable_keeps_unselected_cells_and_refuses_a_wrong_answer() {
    let sandbox = accepted("");
    let file = sandbox.read("results/demo/counts.json");
    sandbox.run("check --accept --variant b --set n=10").exits(0);
    assert_eq!(sandbox.read("results/demo/counts.json"), file);
    sandbox.run("check --set n=7").exits(0).says("skipped accepted_counts");
    sandbox.script("answer() { echo $variant; }");
    sandbox.run("check --accept").exits(1).says("Nothing was accepted");
    assert_eq!(sandbox.read("results/demo/counts.json"), file);
}

#[test]
fn saved_results_get_the_live_verdicts_under_todays_rules() {
    let gates = "gates.count = { metric = 'ops', max = 100 }\ngates.growth = { metric = 'time', slope_over = 'n', max = 0.5 }";
    let sandbox = Sandbox::scripted(&format!("axes.n = [1, 10, 100]\n{gates}"), "");
    sandbox.edit("lanes/demo/lane.toml", "variants.a", "variants.z");
    let live = sandbox.run("run --gate 'time.p50 <= 1s' --json").exits(1);
    assert_eq!(sandbox.run("check --from results/demo/latest.json --json").stdout, live.stdout);
    sandbox.run("check --from results/demo/latest.json").exits(1).says("fail growth");
    sandbox.edit("lanes/demo/lane.toml", "max = 0.5", "max = 1.3");
    sandbox.run("check --from results/demo/latest.json").exits(0);
    sandbox.edit("lanes/demo/lane.toml", "100]", "100, 1000]");
    sandbox
        .run("check --from results/demo/latest.json")
        .exits(3)
        .says("the saved result lacks this cell");
}

#[test]
fn two_saved_results_compare_counts_exactly_and_times_only_on_one_host() {
    let sandbox = Sandbox::scripted("", "nanoseconds() { echo 990; }");
    sandbox.run("run --runs 3 --save old").exits(0);
    let compare = || sandbox.run("compare results/demo/old.json results/demo/latest.json");
    compare().exits(0).says("2 unchanged").says("unpaired");
    sandbox.script("nanoseconds() { echo 1100; }");
    sandbox.run("run --runs 3").exits(0);
    compare().exits(1).says("0.990 → 1.10 µs +11%").says("slower");

    let mut moved = sandbox.latest();
    moved["host"]["id"] = json!("elsewhere");
    sandbox.write("results/demo/latest.json", moved.to_string());
    compare().exits(0).says("not comparable").omits("+11%");
    moved["cells"][0]["counter_details"]["ops"]["per_input"] = json!([2]);
    sandbox.write("results/demo/latest.json", moved.to_string());
    compare().exits(1).says("ops went from 1 to 2");
    sandbox.edit(
        "results/demo/old.json",
        "\"demo\",\n  \"status\": \"pass\"",
        "\"demo\", \"status\": \"interrupted\"",
    );
    compare().exits(2).says("was interrupted");
}

#[test]
fn under_github_actions_the_failing_line_is_annotated_and_a_summary_written() {
    let sandbox = Sandbox::scripted(
        "about = '::warning::text'\n\ngates.none = { metric = 'ops', max = 0 }",
        "",
    );
    let mut command = sandbox.command("check");
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", sandbox.root.join("summary.md"))
        .env_remove("GITHUB_WORKSPACE");
    let outcome = Outcome::of(&mut command).exits(1);
    let commands: Vec<&str> =
        outcome.stdout.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert_eq!(commands.len(), 1);
    assert!(commands[0].starts_with(
        "::error file=lanes/demo/lane.toml,line=3,title=demo%3A none::ops <= 0%0Aa: ops is 1"
    ));
    assert!(sandbox.read("summary.md").starts_with("## demo: FAIL"));
}

#[test]
fn a_merge_conflict_in_accepted_counts_is_named_and_accepting_mends_it() {
    let sandbox = accepted("");
    let clean = sandbox.read("results/demo/counts.json");
    let line = "\"values\": [10]";
    for ancestor in ["", "||||||| base\n\"values\": [7]\n"] {
        let conflict = format!(
            "\n<<<<<<< HEAD\n\"values\": [8]\n{ancestor}=======\n\"values\": [9]\n>>>>>>> other\n"
        );
        let conflicted = clean.replacen(line, &conflict, 1);
        for text in [conflicted.replace('\n', "\r\n"), conflicted] {
            sandbox.write("results/demo/counts.json", text);
            sandbox
                .run("check")
                .exits(2)
                .says("has a merge conflict; run `evidence check --accept`");
            // The cells that this selection leaves out must survive.
            sandbox.run("check --accept --variant a").exits(0);
            assert_eq!(sandbox.read("results/demo/counts.json"), clean);
        }
    }
    sandbox.write("results/demo/counts.json", "<<<<<<< HEAD\n{\n=======\n[\n>>>>>>> other\n");
    sandbox.run("check --accept").exits(0);
    assert_eq!(sandbox.read("results/demo/counts.json"), clean);
}
