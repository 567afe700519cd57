//! The two passes, and what happens when a worker misbehaves.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::sandbox::*;

const SIZES: &str = "axes.n = [1, 10, 100]";
const ONE_OP_EACH: &str = "gates.one_op_each = { metric = 'ops', equals = 'n' }";

#[test]
fn run_writes_figures_slopes_ratios_and_a_verdict() {
    let script =
        "nanoseconds() { [ $variant = a ] && echo $((n * n * 8000000)) || echo $((n * 2000000)); }";
    let sandbox = Sandbox::scripted(&format!("{SIZES}\n{ONE_OP_EACH}"), script);
    let outcome = sandbox.run("run").exits(0);
    assert_eq!(outcome.stdout.lines().last(), Some("PASS: 2 gates passed (demo)"));
    assert!(
        outcome.stdout.lines().all(|line| line.chars().count() <= 100 && !line.contains('\x1b'))
    );

    let result = sandbox.latest();
    assert_eq!(result["cells"][1]["time_ns"]["p50"], 2_000_000);
    assert!(result["cells"][1]["runs"].as_array().unwrap().len() >= 5);
    assert!(result["cells"][1]["peak_rss_bytes"].as_u64().unwrap() > 0);
    assert_eq!(
        each(&result["slopes"], "/class"),
        json!(["quadratic", "linear", "linear", "linear"])
    );
    assert_eq!(each(&result["comparisons"], "/verdict"), json!(["faster", "faster", "faster"]));
    assert!((result["comparisons"][0]["ratio"].as_f64().unwrap() - 0.25).abs() < 1e-9);
    sandbox.run("validate results/demo/latest.json lanes/demo/lane.toml").exits(0);
    sandbox
        .run("report results/demo/latest.json")
        .exits(0)
        .says("| one_op_each | pass | ops == n |");
    assert!(sandbox.scratch_is_empty());
}

#[test]
fn every_run_is_a_fresh_process_and_every_round_visits_every_cell() {
    let sandbox = Sandbox::scripted("axes.n = [1, 2]", "on_setup() { echo $variant$n $$ >> log; }");
    sandbox.run("run --runs 3").exits(0);
    let log = sandbox.read("lanes/demo/log");
    let (cells, mut pids): (Vec<_>, Vec<_>) =
        log.lines().map(|line| line.split_once(' ').unwrap()).unzip();
    pids.sort();
    pids.dedup();
    assert_eq!(pids.len(), 4 * (2 + 3));
    for round in cells[8..].chunks(4) {
        assert!(["a1", "a2", "b1", "b2"].iter().all(|cell| round.contains(cell)), "{round:?}");
    }
}

#[test]
fn a_wrong_variant_fails_with_the_first_difference_before_any_timing() {
    let script = "answer() { [ $variant$n = b10 ] && echo 'one\\\\ntoo' || echo 'one\\\\ntwo'; }";
    let sandbox = Sandbox::scripted(SIZES, script);
    sandbox.run("run").exits(1).says(
        "b n=10: the answer differs from that of a: line 2, byte 2 has `too` instead of `two`",
    );
    assert_eq!(sandbox.latest()["comparisons"], json!([]));
    assert_eq!(sandbox.latest()["cells"][0]["runs"], json!([]));
}

#[test]
fn a_timed_process_proves_its_answer() {
    let sandbox =
        Sandbox::scripted("", "timed_answer() { [ $variant = b ] && echo other || answer; }");
    sandbox
        .run("run --runs 2")
        .exits(1)
        .says("b: the answer changed while it was timed")
        .omits("faster");
}

#[test]
fn a_counter_that_differs_between_repeats_is_an_error() {
    let sandbox = Sandbox::scripted(
        "gates.g = { metric = 'ops', min = 0 }",
        r#"counters() { echo '"ops": {"total": '$$'}'; }"#,
    );
    sandbox.run("check").exits(3).says("`ops` is unstable");
}

#[test]
fn check_skips_times_and_never_passes_on_nothing() {
    let sandbox = Sandbox::scripted(
        "same_answer = false\ngates.g = { metric = 'time.p50', max = '1us' }",
        "",
    );
    sandbox.run("check").exits(3).says("nothing was judged").says("1 skipped");
    assert!(!sandbox.has("results"));
    sandbox.run("run --runs 1").exits(1).says("time.p50 is 1.00 ms, but must be at most 1.00 µs");
}

#[test]
fn gates_from_the_command_line_judge_the_selected_cells() {
    let sandbox = Sandbox::scripted(SIZES, "");
    sandbox.run("run --runs 1 --set n=1,10 --gate 'ops <= 10' --gate 'time.p50 <= 10ms'").exits(0);
    sandbox
        .run("run --runs 1 --variant b --gate 'ops <= 10'")
        .exits(1)
        .says("b n=100: ops is 100")
        .says("unchecked");
}

#[test]
fn a_broken_worker_is_an_error_with_its_stderr_and_the_rest_go_on() {
    for (misdeed, cause) in [
        ("exit 0", "exited with code 0 before it replied"),
        ("kill -SEGV $$", "was ended by SIGSEGV"),
        ("echo rubbish >&3", "which is not a reply"),
        ("reply '{\"reply\": \"end\"}'", "did not send the reply `ready`"),
    ] {
        let script = format!(
            "on_setup() {{ echo stray; [ $variant = b ] || {{ echo last words >&2; {misdeed}; }} }}"
        );
        let sandbox = Sandbox::scripted("", &script);
        sandbox.run("run --runs 1").exits(3).says(cause).says("last words");
        assert_eq!(each(&sandbox.latest()["cells"], "/status"), json!(["error", "ok"]));
    }
}

/// Hangs in variant `a`, with a descendant that ignores TERM and has left the process group.
const HANGS: &str = r#"on_setup() {
  [ $variant = b ] && return
  setsid sh -c 'trap "" TERM; echo $$ >> pids; touch hung; sleep 600' &
  echo $$ >> pids; sleep 600
}"#;

#[test]
#[cfg(target_os = "linux")]
fn a_hung_cell_times_out_with_all_its_descendants() {
    let sandbox = Sandbox::scripted("timeout = '2s'", HANGS);
    sandbox.run("run --runs 1").exits(3).says("timed out after 2.00 s");
    assert_eq!(each(&sandbox.latest()["cells"], "/status"), json!(["timeout", "ok"]));
    assert_eq!(sandbox.survivors(), [0; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_leaves_a_valid_interrupted_result_and_saved_ones_untouched() {
    let sandbox = Sandbox::scripted("setup = 'true'\ncleanup = 'touch cleaned'", HANGS);
    sandbox.write("results/demo/kept.json", "as it was");
    let child = sandbox.spawn("run --save kept");
    eventually("the worker hangs", || sandbox.has("lanes/demo/hung"));
    signal(&child, Signal::SIGINT);
    Outcome::after(child).exits(130).says("INTERRUPTED");
    assert_eq!(sandbox.latest()["status"], "interrupted");
    sandbox.run("validate results/demo/latest.json").exits(0);
    assert_eq!(sandbox.read("results/demo/kept.json"), "as it was");
    assert!(
        sandbox.survivors().is_empty()
            && sandbox.scratch_is_empty()
            && sandbox.has("lanes/demo/cleaned")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_harness_leaves_no_child_and_the_next_run_clears_its_scratch() {
    let sandbox = Sandbox::scripted("", HANGS);
    let child = sandbox.spawn("run");
    eventually("the worker hangs", || sandbox.has("lanes/demo/hung"));
    signal(&child, Signal::SIGKILL);
    Outcome::after(child);
    eventually("every child ends", || sandbox.survivors().is_empty());
    assert!(!sandbox.scratch_is_empty());
    sandbox.run("run --runs 1 --variant b").exits(0);
    assert!(sandbox.scratch_is_empty());
}
