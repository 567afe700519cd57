//! One lane before and after a change.

use evidence_analysis::diff::{Allowed, Terms, diff};
use evidence_model::{LaneDiff, LaneResult, grid, words};
use serde_json::{Value, json};

use crate::edits::*;

const NOTHING: Allowed =
    Allowed { answer_change: false, new_counters: false, removed_cells: false };
pub const PAIRED: Terms = Terms {
    paired: true,
    counts_only: false,
    margin: 0.02,
    rule_out: 0.1,
    strict: false,
    allowed: NOTHING,
    among: 1,
};
const SAVED: Terms = Terms { paired: false, margin: 0.10, ..PAIRED };
const STRICT: Terms = Terms { strict: true, ..PAIRED };
const ANY_ANSWER: Terms = Terms { allowed: Allowed { answer_change: true, ..NOTHING }, ..PAIRED };

const MB: u64 = 1_000_000;
const STEADY: [f64; 5] = [100.0; 5];
const SLOWER: [f64; 5] = [200.0; 5];
const FASTER: [f64; 5] = [50.0; 5];
const NOISY: [f64; 5] = [70.0, 140.0, 100.0, 80.0, 125.0];

fn compared(old: LaneResult, new: LaneResult, terms: Terms) -> LaneDiff {
    diff(&old.record, &new.record, &new.rules, &[], terms)
}

fn as_json(old: LaneResult, new: LaneResult, terms: Terms) -> Value {
    json!(compared(old, new, terms))
}

/// The status, then for each cell its change, time verdict, problem and counters.
fn outcome_on(terms: Terms, old: LaneResult, new: LaneResult) -> String {
    let lane = compared(old, new, terms);
    let cells = lane.comparisons.iter().map(|cell| {
        let mut parts = vec![format!("{} {}", cell.name(), words::name_of(&cell.change))];
        parts.extend(cell.time.iter().map(|it| format!("time {}", words::name_of(&it.verdict))));
        parts.extend(cell.problem.as_deref().map(shorten));
        parts.extend(
            cell.peak_bytes.map(|[old, new]| format!("memory {} to {} MB", old / MB, new / MB)),
        );
        parts.extend(cell.counters.iter().map(|change| change.describe()));
        parts.join(" / ")
    });
    let cells = cells.chain(
        lane.gates.iter().map(|it| format!("gate {} {}", it.name, words::name_of(&it.status))),
    );
    format!("{}: {}", words::name_of(&lane.status), cells.collect::<Vec<_>>().join(" | "))
}

/// The advice to pass a flag reads as that flag alone.
fn shorten(problem: &str) -> String {
    match problem.split_once("; if ") {
        Some((_, advice)) => advice.rsplit(' ').next().unwrap().into(),
        None => problem.into(),
    }
}

fn outcome(old: LaneResult, new: LaneResult) -> String {
    outcome_on(PAIRED, old, new)
}

fn steady() -> LaneResult {
    base().runs(&STEADY)
}

#[test]
fn counters_alone_decide_when_nothing_was_timed() {
    for (new, expected) in [
        (base(), "pass: a unchanged"),
        (base().count("ops", &[11]), "fail: a regressed / ops went from 10 to 11"),
        (base().count("ops", &[9]), "pass: a improved / ops went from 10 to 9"),
        (base().without("ops"), "fail: a regressed / ops was 10 and is no longer reported"),
        (base().count("rows", &[0]), "pass: a changed / rows is new, at 0"),
        (
            base().count("rows", &[1]),
            "fail: a regressed / --allow-new-counters / rows is new, at 1",
        ),
        (base().count("alloc.count", &[1]), "pass: a unchanged"),
    ] {
        assert_eq!(outcome(base(), new), expected);
    }
    assert_eq!(
        outcome(base().count("rows", &[1]), base().count("rows", &[2]).count("ops", &[1])),
        "fail: a regressed / ops went from 10 to 1 / rows went from 1 to 2"
    );
}

#[test]
fn the_new_sides_rules_say_which_counters_are_compared() {
    let gated = || base_with("gates.g = { metric = 'alloc.count', max = 9 }");
    let allocates = |result: LaneResult, count| result.count("alloc.count", &[count]);
    assert_eq!(
        outcome(allocates(base(), 1), allocates(gated(), 2)),
        "fail: a regressed / alloc.count went from 1 to 2"
    );
    assert_eq!(outcome(allocates(gated(), 1), allocates(base(), 2)), "pass: a unchanged");
}

#[test]
fn each_verdict_on_time_gives_its_change_and_only_strict_fails_an_inconclusive_one() {
    for (terms, times, expected) in [
        (PAIRED, STEADY, "pass: a unchanged / time same"),
        (PAIRED, SLOWER, "fail: a regressed / time slower"),
        (PAIRED, FASTER, "pass: a improved / time faster"),
        (PAIRED, NOISY, "pass: a inconclusive / time inconclusive"),
        (STRICT, NOISY, "fail: a inconclusive / time inconclusive"),
        (STRICT, STEADY, "pass: a unchanged / time same"),
        (PAIRED, [105.0; 5], "fail: a regressed / time slower"),
        (Terms { margin: 0.1, ..PAIRED }, [105.0; 5], "pass: a unchanged / time same"),
        (SAVED, [105.0; 5], "pass: a unchanged / time same"),
        (SAVED, SLOWER, "fail: a regressed / time slower"),
    ] {
        assert_eq!(outcome_on(terms, steady(), base().runs(&times)), expected);
    }
}

#[test]
fn the_worse_of_time_and_counters_decides() {
    for (times, ops, expected) in [
        (FASTER, 11, "fail: a regressed / time faster / ops went from 10 to 11"),
        (NOISY, 11, "fail: a regressed / time inconclusive / ops went from 10 to 11"),
        (SLOWER, 9, "fail: a regressed / time slower / ops went from 10 to 9"),
        (NOISY, 9, "pass: a inconclusive / time inconclusive / ops went from 10 to 9"),
        (STEADY, 9, "pass: a improved / time same / ops went from 10 to 9"),
    ] {
        assert_eq!(outcome(steady(), base().runs(&times).count("ops", &[ops])), expected);
    }
}

#[test]
fn pairing_cancels_a_drift_that_leaves_saved_results_inconclusive() {
    let on = |terms| outcome_on(terms, base().runs(&NOISY), base().runs(&NOISY.map(|ns| ns * 1.2)));
    assert_eq!(on(PAIRED), "fail: a regressed / time slower");
    assert_eq!(on(SAVED), "pass: a inconclusive / time inconclusive");
}

#[test]
fn times_from_another_host_are_left_out_but_counters_are_not() {
    let new = |host| base().runs(&SLOWER).count("ops", &[9]).host(host);
    let kind = |terms, host| as_json(steady().host("one"), new(host), terms)["times"].clone();
    assert_eq!(
        [kind(PAIRED, "one"), kind(PAIRED, "two"), kind(SAVED, "one"), kind(SAVED, "two")],
        ["paired", "paired", "unpaired", "not_comparable"]
    );
    assert_eq!(outcome_on(SAVED, steady(), new("two")), "pass: a improved / ops went from 10 to 9");
    assert_eq!(
        as_json(steady(), new("two"), SAVED)["comparisons"][0]["p50_ns"],
        json!([null, null])
    );
}

#[test]
fn more_comparisons_and_sequential_rounds_each_widen_the_interval() {
    let new = || base().runs(&[104.0, 106.0, 108.0, 110.0, 107.0]);
    let (slower, open) =
        ("fail: a regressed / time slower", "pass: a inconclusive / time inconclusive");
    assert_eq!(outcome(steady(), new()), slower);
    assert_eq!(outcome(steady(), new().sequential()), open);
    for paired in [true, false] {
        assert_eq!(outcome_on(Terms { paired, ..PAIRED }, steady(), new()), slower);
        assert_eq!(outcome_on(Terms { paired, among: 100, ..PAIRED }, steady(), new()), open);
    }
}

#[test]
fn a_comparison_records_both_sides_and_their_figures() {
    let new = base().runs(&SLOWER).other_answer().host("two");
    let lane = as_json(steady().host("one"), new, ANY_ANSWER);
    assert_eq!(
        json!([lane["lane"], lane["margin"], lane["old"]["host"]["id"], lane["new"]["host"]["id"]]),
        json!(["demo", 0.02, "one", "two"])
    );
    let cell = &lane["comparisons"][0];
    assert_eq!(
        json!([cell["p50_ns"], cell["pairs"], cell["answer_changed"]]),
        json!([[100.0, 200.0], 5, true])
    );
    assert!((cell["ratio"].as_f64().unwrap() - 2.0).abs() < 1e-9);
}

#[test]
fn a_changed_answer_regresses_and_hides_the_time_unless_it_is_allowed() {
    let new = |times: [f64; 5]| base().runs(&times).other_answer();
    assert_eq!(outcome(steady(), new(FASTER)), "fail: a regressed / the answer changed");
    assert_eq!(
        outcome(steady(), new(FASTER).answer_detail(|it| it.from_old = Some("byte 3".into()))),
        "fail: a regressed / the answer changed: byte 3"
    );
    assert_eq!(
        outcome_on(ANY_ANSWER, steady(), new(STEADY)),
        "pass: a changed / time same / the answer changed"
    );
    assert_eq!(
        outcome_on(ANY_ANSWER, steady(), new(FASTER)),
        "pass: a improved / time faster / the answer changed"
    );
}

#[test]
fn a_wrong_answer_regresses_even_where_answers_may_change() {
    let differs =
        |result: LaneResult| result.answer_detail(|it| it.difference = Some("byte 2".into()));
    let wrong = differs(steady()).answer_detail(|it| it.wrong = Some("not the reference".into()));
    assert_eq!(
        outcome_on(ANY_ANSWER, steady(), wrong.other_answer()),
        "fail: a regressed / not the reference"
    );
    assert_eq!(
        outcome_on(ANY_ANSWER, steady(), differs(steady())),
        "fail: a regressed / the answer differs from the first variant's: byte 2"
    );
    assert_eq!(outcome(base(), differs(base_with("same_answer = false"))), "pass: a unchanged");
    assert_eq!(outcome(differs(base()), base()), "pass: a unchanged");
}

#[test]
fn an_unstable_answer_on_either_side_is_an_error_unless_answers_may_change() {
    let unstable = || base().other_answer().unstable_answer();
    for (old, new) in [(unstable(), base()), (base(), unstable())] {
        assert_eq!(
            outcome(old.clone(), new.clone()),
            "error: a error / the answer is unstable between repeats: byte 1; \
             leave times and random values out of it, or set `answer = false`, or pass --allow-answer-change"
        );
        assert_eq!(outcome_on(ANY_ANSWER, old, new), "pass: a unchanged");
    }
}

#[test]
fn an_unmeasured_side_is_an_error_and_the_new_one_is_named_first() {
    for (old, new, problem) in [
        (base(), base().crashed(), "on the new side, it crashed"),
        (base().crashed(), base(), "on the old side, it crashed"),
        (base().crashed(), base().not_run(), "on the new side, it was not run"),
    ] {
        assert_eq!(outcome(old, new), format!("error: a error / {problem}"));
    }
}

#[test]
fn an_unstable_counter_is_an_error_only_when_it_was_steady_before() {
    let unstable = || base().count("ops", &[99]).unstable("ops");
    assert_eq!(
        outcome(base(), unstable()),
        "error: a error / `ops` has become unstable between repeats"
    );
    assert_eq!(outcome(unstable(), base()), "pass: a unchanged");
    assert_eq!(outcome(unstable(), unstable()), "pass: a unchanged");
    assert_eq!(
        outcome(unstable(), base().count("ops", &[5000]).unstable("ops")),
        "fail: a regressed / ops went from 99 to 5,000"
    );
    assert_eq!(outcome(base().without("ops"), unstable()), "pass: a unchanged");
}

#[test]
fn a_counter_that_neither_side_could_see_is_an_error_only_where_it_is_gated() {
    let gated =
        |filter: &str| base_with(&format!("gates.g = {{ metric = 'ops', max = 10{filter} }}"));
    let unseen = || base().absent("ops");
    assert_eq!(
        outcome(unseen(), gated("").absent("ops")),
        "error: a error / `ops` is absent on both sides: no tracing | gate g error"
    );
    assert_eq!(outcome(unseen(), unseen()), "pass: a unchanged");
    assert_eq!(
        outcome(unseen(), gated(", where = { variant = 'b' }").absent("ops")),
        "error: a unchanged | gate g error"
    );
    assert_eq!(
        outcome(unseen(), gated("")),
        "fail: a regressed / --allow-new-counters / ops is new, at 10"
    );
    assert_eq!(
        outcome(base(), gated("").absent("ops")),
        "error: a regressed / ops was 10 and is no longer reported | gate g error"
    );
}

#[test]
fn cells_are_matched_by_variant_and_values_in_any_order() {
    let old = || base_with("axes = { n = [1, 2, 3], m = [7] }");
    let new = || base_with("axes = { m = [7], n = [4, 3, 1] }");
    assert_eq!(grid::shared(&old().record.cells, &new().record.cells), [[2, 1], [0, 2]]);
    assert_eq!(
        outcome(old(), new()),
        "fail: a n=2 m=7 removed / --allow-removed | a m=7 n=4 added | a m=7 n=3 unchanged | a m=7 n=1 unchanged"
    );
}

#[test]
fn an_added_cell_must_work_but_a_removed_one_need_not_have() {
    let other = || measured("variants.b.command = 'x'");
    assert_eq!(
        outcome(base(), other().crashed()),
        "error: b error / it crashed | a removed / --allow-removed"
    );
    assert_eq!(outcome(base().crashed(), other()), "fail: a removed / --allow-removed | b added");
}

#[test]
fn cells_are_listed_worst_first() {
    let old = base_with("axes.n = [0, 1, 3, 4, 5, 6, 7]").at(4, |it| it.runs(&STEADY));
    let new = base_with("axes.n = [0, 2, 3, 4, 5, 6, 7]")
        .at(2, |it| it.count("rows", &[0]))
        .at(3, |it| it.count("ops", &[9]))
        .at(4, |it| it.runs(&NOISY))
        .at(5, |it| it.count("ops", &[11]))
        .at(6, |it| it.crashed());
    assert_eq!(
        outcome(old, new).split(" | ").collect::<Vec<_>>(),
        [
            "error: a n=7 error / on the new side, it crashed",
            "a n=6 regressed / ops went from 10 to 11",
            "a n=1 removed / --allow-removed",
            "a n=5 inconclusive / time inconclusive",
            "a n=4 improved / ops went from 10 to 9",
            "a n=3 changed / rows is new, at 0",
            "a n=2 added",
            "a n=0 unchanged",
        ]
    );
}

#[test]
fn an_interruption_outranks_every_other_status() {
    assert_eq!(
        outcome(base(), base().not_run().interrupted()),
        "interrupted: a error / on the new side, it was not run"
    );
}

#[test]
fn a_new_counter_and_a_removed_cell_can_each_be_allowed() {
    let terms = |allowed| Terms { allowed, ..PAIRED };
    let counters = terms(Allowed { new_counters: true, ..NOTHING });
    assert_eq!(
        outcome_on(counters, base(), base().count("rows", &[5])),
        "pass: a changed / rows is new, at 5"
    );
    assert!(outcome_on(counters, base(), base().count("ops", &[11])).starts_with("fail"));
    let sizes = |list: &str| base_with(&format!("axes.n = {list}"));
    assert_eq!(
        outcome_on(
            terms(Allowed { removed_cells: true, ..NOTHING }),
            sizes("[1, 2]"),
            sizes("[1]")
        ),
        "pass: a n=2 removed | a n=1 unchanged"
    );
}

#[test]
fn a_cell_that_only_the_selection_left_out_does_not_fail() {
    let file = "axes.n = [1, 2]\nvariants.a.command = 'x'";
    assert_eq!(
        outcome(measured(file), narrowed(file, &[], &[1])),
        "pass: a n=2 removed | a n=1 unchanged"
    );
}

#[test]
fn the_new_side_must_pass_its_own_gates_even_if_nothing_changed() {
    let gated = |max: u32| base_with(&format!("gates.g = {{ metric = 'ops', max = {max} }}"));
    assert_eq!(outcome(gated(9), gated(9)), "fail: a unchanged | gate g fail");
    assert_eq!(outcome(gated(9), gated(10)), "pass: a unchanged");
    assert_eq!(
        outcome(gated(10), gated(10).crashed()),
        "error: a error / on the new side, it crashed"
    );
}

#[test]
fn memory_changes_only_when_it_moves_past_its_tolerance_and_its_own_noise() {
    let holding = |rules: &str, peaks: [u64; 2]| {
        base_with(rules).cell(|cell| cell.counted_peaks_bytes = peaks.map(|it| it * MB).into())
    };
    for (rules, old, new, expected) in [
        ("", [23, 23], [535, 540], "fail: a regressed / memory 23 to 535 MB"),
        ("", [23, 23], [300, 900], "fail: a regressed / memory 23 to 300 MB"),
        ("", [535, 540], [23, 23], "pass: a improved / memory 535 to 23 MB"),
        ("", [100, 100], [125, 125], "pass: a unchanged"),
        ("", [2, 2], [9, 9], "pass: a unchanged"),
        ("", [100, 100], [100, 400], "pass: a unchanged"),
        ("", [60, 100], [140, 190], "pass: a unchanged"),
        ("tolerance.'memory.peak' = '1MB'", [2, 2], [4, 4], "fail: a regressed / memory 2 to 4 MB"),
        ("tolerance.'memory.peak' = '100%'", [100, 100], [190, 190], "pass: a unchanged"),
    ] {
        assert_eq!(outcome(holding("", old), holding(rules, new)), expected);
    }
    let elsewhere = holding("", [535, 535]).host("two");
    assert_eq!(outcome_on(SAVED, holding("", [23, 23]), elsewhere), "pass: a unchanged");
}
