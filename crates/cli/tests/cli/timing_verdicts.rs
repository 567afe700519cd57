//! What is concluded from scripted times that pass through the real scheduler.

use serde_json::{Value, json};

use crate::needs::available;
use crate::revisions::{commit, git};
use crate::sandbox::*;

const NUMBERED: &str = "on_setup() { number_process; }";

/// `a` takes 1 ms. `b` takes as many microseconds as the shell expression gives.
fn b_takes(microseconds: &str) -> String {
    format!(
        "nanoseconds() {{ [ $variant = b ] && echo $((1000 * ({microseconds}))) || echo 1000000; }}"
    )
}

/// The one comparison of a passing run.
fn comparison(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.run(&format!("run {options}")).exits(0);
    sandbox.latest()["comparisons"][0].clone()
}

#[test]
fn a_few_slow_inputs_are_named_though_the_median_stays() {
    let script = b_takes("input == 3 || input == 7 ? 20000 : 1000") + "; inputs() { echo 10; }";
    let sandbox = Sandbox::scripted("budget = '1h'", &script);
    sandbox.run("run").exits(0).says("total +380%").says("input 3 +1,900%").says("input 7");
    let found = &sandbox.latest()["comparisons"][0];
    assert_eq!((&found["verdict"], &found["ratio"]), (&json!("slower"), &json!(1.0)));
    sandbox.run("run --gate 'time.ratio <= 1.5'").exits(1).says("total time is 4.80");
}

#[test]
fn one_slow_call_in_twenty_is_found() {
    let sandbox = Sandbox::scripted("budget = '1h'", &b_takes("sample % 20 == 19 ? 50000 : 1000"));
    let found = comparison(&sandbox, "");
    assert_eq!(
        (&found["verdict"], &found["moved"][0]["part"]),
        (&json!("slower"), &json!("total"))
    );
}

#[test]
fn inputs_of_very_different_cost_are_the_same_on_both_sides() {
    let script = "inputs() { echo 4; }; nanoseconds() { echo $((100000 << 3 * input)); }";
    let found = comparison(&Sandbox::scripted("budget = '1h'", script), "");
    assert_eq!((&found["verdict"], &found["moved"]), (&json!("same"), &Value::Null));
}

#[test]
fn a_misleading_first_look_gives_both_variants_the_same_pace() {
    let script = format!("{NUMBERED}; {}", b_takes("process == 0 ? 5000 : 1000"));
    let sandbox = Sandbox::scripted("", &script);
    sandbox.run("run --runs 2").exits(0);
    let lengths = each(&sandbox.latest()["cells"], "/time_ns/samples");
    assert_eq!(lengths[0], lengths[1]);
}

#[test]
fn the_size_of_the_environment_varies_between_timed_processes() {
    let script = "on_setup() { [ $counting = true ] || env | wc -c >> log; }";
    let sandbox = Sandbox::scripted("", script);
    sandbox.run("run --variant a --runs 6").exits(0);
    let log = sandbox.read("lanes/demo/log");
    assert!(log.lines().any(|size| Some(size) != log.lines().next()), "{log}");
}

#[test]
fn a_worker_is_warmed_until_its_times_level_off() {
    // As under a JIT, each tier is twice as fast as the one before. They follow each other closely,
    // so that a stall of the machine cannot pass for the end of the warm-up.
    let script = "nanoseconds() { echo $((sample < 12 ? 500000 << (13 - sample) / 2 : 500000)); }";
    let sandbox = Sandbox::scripted("", script);
    sandbox.run("run --runs 2").exits(0);
    assert_eq!(each(&sandbox.latest()["cells"], "/time_ns/max"), json!([500_000, 500_000]));
}

#[test]
fn a_speed_up_after_the_first_call_only_is_pointed_out() {
    let cached = Sandbox::scripted("", &b_takes("sample == 0 ? 1000 : 20"));
    cached.run("run").exits(0).says("but its first call takes 1.00 ms").says("`prepare`");

    let faster = Sandbox::scripted("", &b_takes("20"));
    let found = comparison(&faster, "");
    assert_eq!((&found["verdict"], &found["slow_first_call_ns"]), (&json!("faster"), &Value::Null));
}

#[test]
fn skewed_noise_on_one_side_raises_no_alarm() {
    // Two in five processes of `b` are unlucky, and the rest tie with `a` exactly.
    let luck = r#"on_setup() { number_process; luck=$(echo "$n $process" | md5sum | cksum); }"#;
    let script = format!(
        "{luck}
        nanoseconds() {{ [ $variant = b ] && [ $((${{luck% *}} % 5)) -lt 2 ] && echo 69000000 || echo 60000000; }}"
    );
    let copies: Vec<_> = (1..=20).collect();
    let top = format!("axes.n = {copies:?}\nsizes = []\nbudget = '3s'");
    let sandbox = Sandbox::scripted(&top, &script);
    sandbox.run("run").exits(0);
    let verdicts = each(&sandbox.latest()["comparisons"], "/verdict");
    // At n=17 the first nine processes are all unlucky, which nothing could tell from a slowdown.
    let others = (1..).zip(verdicts.as_array().unwrap()).filter(|(n, _)| *n != 17);
    assert_eq!(others.filter(|(_, verdict)| *verdict != "slower").count(), 19, "{verdicts}");
}

#[test]
fn a_budget_is_firm_only_when_its_whole_interval_is_on_one_side() {
    let script =
        format!("{NUMBERED}; nanoseconds() {{ echo $((90000000 + process % 3 * 10000000)); }}");
    let sandbox = Sandbox::scripted("", &script);
    let run = |limit: &str, options: &str| {
        sandbox.run(&format!("run --variant a --runs 6 --gate 'time.p50 <= {limit}' {options}"))
    };
    run("100ms", "").exits(0).says("INCONCLUSIVE: ");
    assert_eq!(sandbox.latest()["inconclusive"], true);
    run("100ms", "--strict").exits(1);
    run("200ms", "--strict").exits(0).says("PASS: ");
    run("50ms", "").exits(1);
}

#[test]
fn an_open_budget_gets_more_rounds_until_it_is_settled() {
    let script = format!(
        "{NUMBERED}; nanoseconds() {{ echo $((process < 4 ? 80000000 + process % 2 * 45000000 : 100000000)); }}"
    );
    let sandbox = Sandbox::scripted("budget = '1h'", &script);
    sandbox.run("run --variant a --gate 'time.p50 <= 110ms'").exits(0).says("PASS: ");
    assert!(sandbox.latest()["cells"][0]["runs"].as_array().unwrap().len() > 5);
}

#[test]
fn a_comparison_is_inconclusive_only_while_the_stated_slowdown_remains_possible() {
    if !available("git") {
        return;
    }
    let script = format!(
        ". ../../code.sh\n{NUMBERED}
        nanoseconds() {{ echo $((100000000 + (process % 3 - 1) * swing * 1000000)); }}"
    );
    let sandbox = Sandbox::scripted("", &script);
    sandbox.write("code.sh", "swing=0");
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    let compare = |swing: u32, options: &str| {
        sandbox.write("code.sh", format!("swing={swing}"));
        let mut command = sandbox.command(&format!("compare HEAD --variant a --runs 9 {options}"));
        Outcome::of(command.env("XDG_CACHE_HOME", sandbox.root.with_file_name("cache")))
    };
    compare(20, "").exits(0).says("could not be ruled out for a").says("INCONCLUSIVE: ");
    compare(20, "--strict").exits(1);
    compare(4, "--strict").exits(0).says("PASS: 1 similar");
    compare(4, "--strict --rule-out 2").exits(1);
}

#[test]
fn a_printed_change_is_the_quotient_of_the_printed_times() {
    // The median of the rounds' ratios is 0.9 here, though `b` has the larger p50.
    let script = format!(
        "{NUMBERED}
        nanoseconds() {{
          case $variant$process in a0) ms=60 ;; a1) ms=100 ;; a2) ms=200 ;; b0) ms=150 ;; b1) ms=90 ;; b2) ms=180 ;; esac
          echo ${{ms}}000000
        }}"
    );
    let sandbox = Sandbox::scripted("", &script);
    assert_eq!(comparison(&sandbox, "--runs 3")["ratio"], 1.5);
    assert_eq!(each(&sandbox.latest()["cells"], "/time_ns/p50"), json!([100_000_000, 150_000_000]));
    sandbox.run("report results/demo/latest.json").exits(0).says("+50%").says("too few runs");
}

#[test]
fn growth_is_named_after_the_net_exponent_and_only_over_sizes() {
    let script = r#"counters() { echo '"ops": {"total": '$((5000 + n * n))'}'; }"#;
    let slopes = |top: &str| {
        let sandbox = Sandbox::scripted(top, script);
        sandbox.run("run --runs 1 --variant a").exits(0);
        sandbox.latest()["slopes"].as_array().cloned().unwrap_or_default()
    };
    let fitted = slopes("axes.n = [10, 30, 100, 300]");
    let ops = fitted.iter().find(|it| it["metric"] == "ops").unwrap();
    assert!(ops["slope"].as_f64().unwrap() < 1.0 && ops["class"] == "quadratic", "{ops}");
    assert!(slopes("axes.n = [10, 30, 100, 300]\nsizes = []").is_empty());
    assert!(slopes("axes.n = ['10', '30', '100', '300']").is_empty());
}
