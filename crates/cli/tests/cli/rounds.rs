//! Which samples are taken and kept, in which order, and for how many rounds.
//!
//! Every time here comes from a script. The one real time that sets a run's length is how long the
//! worker took to start, so the scripts keep to sample times at which that makes no difference:
//! 100 µs or less gives the most samples (64), 25 to 49 ms the fewest (4), and over 50 ms just one.
//! It also sets how long the first process is probed, so no test depends on the exact number.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::needs::available;
use crate::revisions::{commit, git};
use crate::sandbox::*;

const NUMBERED: &str = "on_setup() { number_process; }";
const THIRD_VARIANT: &str = "variants.c.worker = 'sh worker.sh'";

/// The cells that `evidence run` with `options` stores for a passing lane.
#[track_caller]
fn cells(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.run(&format!("run {options}")).exits(0);
    sandbox.latest()["cells"].clone()
}

fn run_counts(cells: &Value) -> Vec<usize> {
    cells.as_array().unwrap().iter().map(|cell| cell["runs"].as_array().unwrap().len()).collect()
}

fn log(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read("lanes/demo/log").lines().map(Into::into).collect()
}

#[test]
fn each_run_takes_whole_cycles_of_the_inputs_and_starts_one_input_later() {
    for (ns, samples) in [(100_000, 66), (30_000_000, 6), (60_000_000, 3)] {
        let script = format!("inputs() {{ echo 3; }}; nanoseconds() {{ echo {ns}; }}");
        let cells = cells(&Sandbox::scripted("", &script), "--runs 4");
        let cycles = |round: usize| (round..round + samples).map(|at| at % 3).collect_vec();
        let expected = json!([0, 1, 2, 3].map(cycles));
        assert_eq!(
            [0, 1].map(|cell| each(&cells[cell]["runs"], "/inputs")),
            [0, 1].map(|_| expected.clone()),
            "{ns} ns"
        );
    }
}

#[test]
fn each_sample_is_recorded_with_its_own_input_and_round() {
    let script = format!(
        "{NUMBERED}; inputs() {{ echo 3; }}
        nanoseconds() {{ echo $((30000000 + 100 * process + input)); }}"
    );
    // The warm-up is two samples, so the discarded ones are no whole cycle in the second block.
    let cells = cells(&Sandbox::scripted("warmup = '70ms'", &script), "--runs 3");
    for cell in cells.as_array().unwrap() {
        assert_eq!(each(&cell["runs"], "/round"), json!([0, 1, 2]));
        for (round, run) in (0..).zip(cell["runs"].as_array().unwrap()) {
            let inputs = run["inputs"].as_array().unwrap().iter();
            let times = inputs.map(|input| 30_000_000 + 100 * round + input.as_u64().unwrap());
            assert_eq!(run["samples_ns"], json!(times.collect_vec()));
        }
    }
}

#[test]
fn probes_warm_up_and_the_first_sample_of_each_block_are_never_recorded() {
    // Each time ends in the sample's number within its process.
    let kept = |top: &str, ns: u64| {
        let script = format!("nanoseconds() {{ echo $(({ns} + sample)); }}");
        let cell = &cells(&Sandbox::scripted(top, &script), "--runs 3")[0];
        let runs: Vec<Vec<u64>> =
            serde_json::from_value(each(&cell["runs"], "/samples_ns")).unwrap();
        assert_eq!(cell["time_ns"]["samples"], runs.concat().len());
        assert_eq!(cell["time_ns"]["min"], runs.concat().into_iter().min().unwrap());
        assert_eq!(each(&cell["runs"], "/first_call_ns"), json!([ns, ns, ns]));
        runs.iter().map(|run| run.iter().map(|time| time - ns).collect_vec()).collect_vec()
    };
    // The first call is timed apart, and the warm-up grows by one sample with each of these rounds.
    // Two variants make two blocks, and each discards one. Only the first process is probed.
    let quick = kept("", 30_000_000);
    assert!(quick[0][0] >= 5, "{quick:?}");
    assert_eq!(quick[1..], [[3, 4, 6, 7], [4, 5, 7, 8]]);
    // Three samples fit in the lane's warm-up, which each process has once.
    assert_eq!(kept("warmup = '100ms'", 30_000_000)[1..], [[6, 7, 9, 10], [7, 8, 10, 11]]);
    // A slow cell's first call also serves as its discarded sample.
    assert_eq!(kept("", 60_000_000), [[2], [1], [1]]);
}

#[test]
fn a_long_warm_up_is_split_so_that_the_worker_need_not_hold_all_its_samples() {
    let script = r#"nanoseconds() { echo $((100000 + sample / 2000)); }
        on_time() { set -- $block_inputs; echo $# >> log; }"#;
    let sandbox = Sandbox::scripted("warmup = '200ms'", script);
    let cell = &cells(&sandbox, "--runs 2 --variant a")[0];
    assert_eq!(cell["runs"][1]["samples_ns"], json!(vec![100_001; 64]));
    assert_eq!(log(&sandbox).iter().map(|it| it.parse::<usize>().unwrap()).max(), Some(512 + 64));
}

#[test]
fn short_operations_share_a_batch_and_are_recorded_per_operation() {
    let script = "nanoseconds() {
        case $variant in a) ns=200 ;; b) ns=1000 ;; c) ns=10000 ;; esac
        echo $((ns * batch + batch / 2))
    }";
    let sandbox = Sandbox::scripted(THIRD_VARIANT, script);
    let batched = cells(&sandbox, "--runs 1");
    assert_eq!(each(&batched, "/variant"), json!(["c", "a", "b"]));
    assert_eq!(each(&batched, "/batch"), json!([null, 50, 50]));
    assert_eq!(
        each(&batched, "/runs/0/samples_ns"),
        json!([vec![json!(10_000); 64], vec![json!(200.5); 64], vec![json!(1000.5); 64]])
    );
    assert!(
        each(&sandbox.latest()["warnings"], "/kind")
            .as_array()
            .unwrap()
            .contains(&json!("batched"))
    );

    // With no shorter variant beside it, `b` is long enough for the clock.
    assert_eq!(each(&cells(&sandbox, "--runs 1 --variant b"), "/batch"), json!([null]));
}

#[test]
fn a_worker_that_resets_its_fixture_for_each_sample_is_never_batched() {
    let script = "prepared() { echo true; }; nanoseconds() { echo $((200 * batch)); }
        on_time() { echo $batch >> log; }";
    let sandbox = Sandbox::scripted("warmup = '1us'", script);
    let cells = cells(&sandbox, "--runs 1");
    assert_eq!(each(&cells, "/batch"), json!([null, null]));
    assert_eq!(log(&sandbox).into_iter().unique().collect_vec(), ["1"]);
}

#[test]
fn a_sample_of_no_time_is_recorded_as_one_nanosecond() {
    let script = "prepared() { echo true; }; nanoseconds() { echo 0; }";
    let cells = cells(&Sandbox::scripted("warmup = '10ns'", script), "--runs 1");
    assert_eq!(cells[0]["runs"][0]["samples_ns"], json!(vec![1; 64]));
}

#[test]
fn the_stages_are_those_of_the_median_recorded_sample() {
    let script = r#"nanoseconds() { echo $((30000000 + sample)); }
        stages() { echo '{"parse": '$sample'}'; }"#;
    // Four samples are kept, and the lower of the middle two stands for them.
    let cell = &cells(&Sandbox::scripted("", script), "--runs 1")[0];
    let total = cell["runs"][0]["samples_ns"][1].as_u64().unwrap();
    assert_eq!(
        cell["median_sample"],
        json!({ "total_ns": total, "stages_ns": { "parse": total - 30_000_000 } })
    );
}

#[test]
fn each_variant_has_each_position_equally_often() {
    // A quick cell has a turn in every block of the six rounds, and a slow one has one a round.
    for (top, variants, ns, turns) in [
        ("", 2, 30_000_000, 12),
        ("", 2, 60_000_000, 6),
        (THIRD_VARIANT, 3, 30_000_000, 18),
        (THIRD_VARIANT, 3, 60_000_000, 6),
    ] {
        // Each variant is slower than the one before, which settles them. A turn has more than one
        // sample, or is a slow cell's only one after its first call and its probe.
        let script = format!(
            "{NUMBERED}
            nanoseconds() {{
              case $variant in c) tenths=10 ;; a) tenths=11 ;; b) tenths=12 ;; esac
              echo $(({ns} / 10 * tenths))
            }}
            on_time() {{
              is_turn=$(({ns} > 50000000 ? sample > (process == 0) : ${{#block}} > 1))
              [ $is_turn = 0 ] || echo $variant >> log
            }}"
        );
        let sandbox = Sandbox::scripted(top, &script);
        assert_eq!(run_counts(&cells(&sandbox, "")), vec![6; variants]);
        let held = log(&sandbox).into_iter().zip((0..variants).cycle()).counts();
        assert_eq!(
            held.values().copied().collect_vec(),
            vec![turns / variants; variants * variants],
            "{ns} ns: {held:?}"
        );
    }
}

#[test]
fn the_seed_decides_the_order() {
    let order = |seed: u32| {
        let sandbox =
            Sandbox::scripted("axes.n = [60, 70, 80]", "on_time() { echo $variant$n >> log; }");
        cells(&sandbox, &format!("--runs 2 --seed {seed}"));
        log(&sandbox)
    };
    let first = order(1);
    assert_eq!(first, order(1));
    assert_ne!(first, order(2));
}

#[test]
fn five_rounds_are_enough_where_a_sixth_balances_nothing() {
    let top = format!("{THIRD_VARIANT}\nvariants.d.worker = 'sh worker.sh'");
    let sandbox = Sandbox::scripted(&top, "nanoseconds() { echo 100000; }");
    assert_eq!(run_counts(&cells(&sandbox, "")), [5; 4]);
    assert_eq!(run_counts(&cells(&sandbox, "--variant a")), [5]);
}

/// Every sample takes 100 µs, except that `b` at n=2 swings around that in its first `rounds`.
fn swings_for(rounds: u32) -> String {
    format!(
        "{NUMBERED}
        nanoseconds() {{
          if [ $variant$n = b2 ] && [ $process -lt {rounds} ]
          then echo $((80000 + process % 2 * 45000))
          else echo 100000
          fi
        }}"
    )
}

fn verdicts(sandbox: &Sandbox) -> Value {
    each(&sandbox.latest()["comparisons"], "/verdict")
}

#[test]
fn only_unsettled_cells_get_extra_rounds_and_only_until_they_settle() {
    let sandbox = Sandbox::scripted("axes.n = [1, 2]\nbudget = '1h'", &swings_for(4));
    let cells = cells(&sandbox, "");
    assert_eq!(run_counts(&cells), [6, 6, 12, 12]);
    assert_eq!(each(&cells[3]["runs"], "/round"), json!((0..12).collect_vec()));
    assert_eq!(verdicts(&sandbox), json!(["same", "same"]));
    assert_eq!(sandbox.latest()["timing"]["sequential"], true);
}

#[test]
fn cells_are_not_left_as_the_same_before_a_rare_call_could_show() {
    let sandbox = Sandbox::scripted("budget = '1h'", "nanoseconds() { echo 30000000; }");
    for samples in each(&cells(&sandbox, ""), "/time_ns/samples").as_array().unwrap() {
        assert!((100..104).contains(&samples.as_u64().unwrap()), "{samples}");
    }
    assert_eq!(verdicts(&sandbox), json!(["same"]));
}

#[test]
fn an_undecided_gate_gets_extra_rounds_too() {
    // A margin this wide settles the comparisons at once, which leaves only the gate open.
    let counts = |gate: &str| {
        let top = format!("axes.n = [1, 2]\nbudget = '1h'\n{gate}");
        run_counts(&cells(&Sandbox::scripted(&top, &swings_for(4)), "--margin 500"))
    };
    assert_eq!(counts(""), [6; 4]);
    assert_eq!(counts("gates.g = { metric = 'time.ratio', max = 1.02 }"), [6, 6, 12, 12]);
}

#[test]
fn a_spent_budget_allows_no_extra_round_but_cuts_no_full_round_short() {
    for (budget, options) in [("1ns", ""), ("1h", "--budget 1ns")] {
        let top = format!("axes.n = [1, 2]\nbudget = '{budget}'");
        let sandbox = Sandbox::scripted(&top, &swings_for(8));
        assert_eq!(run_counts(&cells(&sandbox, options)), [6; 4]);
        assert_eq!(verdicts(&sandbox), json!(["same", "inconclusive"]));
    }
}

#[test]
fn extra_rounds_end_when_the_budget_runs_out() {
    // The eighth round outlasts the budget by itself. A slow machine may stop sooner, never later.
    let script =
        swings_for(12) + "\non_time() { [ $variant$process-$sample != b7-0 ] || sleep 2; }";
    let sandbox = Sandbox::scripted("axes.n = [2]\nbudget = '2s'", &script);
    let counts = run_counts(&cells(&sandbox, ""));
    assert!(counts[0] == counts[1] && (6..=8).contains(&counts[0]), "{counts:?}");
    assert_eq!(verdicts(&sandbox), json!(["inconclusive"]));
}

#[test]
fn runs_fixes_the_rounds_whatever_is_settled_and_whatever_the_budget() {
    for (runs, budget) in [(2, "1h"), (8, "1ns")] {
        let top = format!("axes.n = [1, 2]\nbudget = '{budget}'");
        let sandbox = Sandbox::scripted(&top, &swings_for(8));
        assert_eq!(run_counts(&cells(&sandbox, &format!("--runs {runs}"))), [runs; 4]);
        assert_eq!(verdicts(&sandbox), json!(["same", "inconclusive"]));
        assert_eq!(sandbox.latest()["timing"]["sequential"], false);
    }
}

#[test]
fn a_worker_whose_inputs_change_between_processes_loses_its_runs_and_the_rest_go_on() {
    let script =
        format!("{NUMBERED}; inputs() {{ [ $variant$process = b1 ] && echo 3 || echo 2; }}");
    let sandbox = Sandbox::scripted("", &script);
    sandbox.run("run --runs 3").exits(3).says("the worker's inputs change between processes");
    let cells = &sandbox.latest()["cells"];
    assert_eq!(each(cells, "/status"), json!(["ok", "error"]));
    assert_eq!(run_counts(cells), [3, 0]);
    assert_eq!(sandbox.read("lanes/demo/processes-b"), "2\n", "it was not started again");
}

const THREE_ANSWERS: &str =
    "inputs() { echo 3; }; answer() { echo $input; }; nanoseconds() { echo 30000000; }";

#[test]
fn each_run_proves_one_answer_and_each_round_that_of_another_input() {
    let script = format!("{THREE_ANSWERS}; timed_answer() {{ echo $input >> log; answer; }}");
    let sandbox = Sandbox::scripted("", &script);
    cells(&sandbox, "--runs 4");
    assert_eq!(log(&sandbox), ["2", "2", "0", "0", "1", "1", "2", "2"]);
}

#[test]
fn an_answer_that_is_wrong_for_one_input_is_caught_in_its_round_and_timed_no_further() {
    let script = format!(
        "{THREE_ANSWERS}; timed_answer() {{ [ $variant$input = b1 ] && echo wrong || answer; }}"
    );
    let sandbox = Sandbox::scripted("", &script);
    assert_eq!(run_counts(&cells(&sandbox, "--runs 2")), [2, 2]);
    sandbox.run("run --runs 5").exits(1).says("b: the answer changed while it was timed");
    assert_eq!(run_counts(&sandbox.latest()["cells"]), [5, 3]);
}

/// Runs `compare HEAD` on a script that sees `$side`. Returns the comparisons, and a line for each
/// timing process in the order in which they started: its round, side and cell.
fn compare_sides(top: &str, script: &str, options: &str, code: i32) -> (Value, Vec<String>) {
    let logs = r#"on_setup() {
        number_process
        [ $counting = true ] || echo $process $side $variant$n >> "$LOG"
    }"#;
    let sandbox = Sandbox::scripted(top, &format!(". ../../code.sh\n{script}\n{logs}"));
    sandbox.write("code.sh", "side=old");
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    sandbox.write("code.sh", "side=new");
    let mut command = sandbox.command(&format!("compare HEAD --json {options}"));
    command
        .env("XDG_CACHE_HOME", sandbox.root.with_file_name("cache"))
        .env("LOG", sandbox.root.with_file_name("log"));
    let comparisons = Outcome::of(&mut command).exits(code).json()["comparisons"].clone();
    (comparisons, sandbox.read("../log").lines().map(Into::into).collect())
}

#[test]
fn both_sides_of_a_comparison_run_in_the_same_rounds_so_that_drift_cancels() {
    if !available("git") {
        return;
    }
    // The machine seems to slow down in every round, by far more than the new side's 10%.
    let script = "nanoseconds() {
        [ $side = old ] && ns=60000000 || ns=66000000
        echo $((ns * (process + 1)))
    }";
    let (comparisons, started) = compare_sides("", script, "--runs 3", 1);
    let rounds = started.chunks(4).map(|round| round.iter().sorted().join(", ")).collect_vec();
    assert_eq!(
        rounds,
        [0, 1, 2].map(|at| format!("{at} new a, {at} new b, {at} old a, {at} old b"))
    );
    assert_eq!(each(&comparisons, "/verdict"), json!(["slower", "slower"]));
    assert_eq!(each(&comparisons, "/pairs"), json!([3, 3]));
    for end in comparisons[0]["ci"].as_array().unwrap() {
        assert!((end.as_f64().unwrap() - 1.1).abs() < 1e-9, "{end}");
    }
}

#[test]
fn a_comparison_adds_rounds_for_both_sides_of_an_unsettled_cell_alone() {
    if !available("git") {
        return;
    }
    let script = swings_for(4).replace("$variant$n = b2", "$side$variant = newb");
    let (comparisons, started) = compare_sides("budget = '1h'", &script, "", 0);
    let runs = started.iter().map(|line| line.split_once(' ').unwrap().1).counts();
    assert_eq!(
        BTreeMap::from_iter(runs),
        BTreeMap::from([("new a", 5), ("new b", 12), ("old a", 5), ("old b", 12)])
    );
    assert_eq!(each(&comparisons, "/verdict"), json!(["same", "same"]));
}
