//! What `check --accept` keeps, and the gate that holds a lane to it.

use evidence_analysis::{Policy, judge};
use evidence_model::{Accepted, GateResult, LaneResult, words};
use serde_json::json;

use crate::edits::*;

const ADVICE: &str = "; if that is right, run `evidence check --accept`";
const GRID: &str = "axes.n = [1, 2]\nvariants.a.command = 'x'\nvariants.b.command = 'x'";

/// The accepted counts after accepting each result in turn.
pub fn accept<const N: usize>(results: [LaneResult; N]) -> Accepted {
    results
        .iter()
        .fold(None, |earlier, result| {
            Some(evidence_analysis::accept(&result.record, &result.rules, earlier.as_ref()))
        })
        .unwrap()
}

/// Each accepted cell with its `ops`.
fn listed(accepted: &Accepted) -> Vec<String> {
    let lines = accepted.cells.iter().map(|cell| {
        let (name, ops) = (words::cell_name(&cell.variant, &cell.params), &cell.counters["ops"]);
        format!("{name}{}: {}", if cell.extra { " (extra)" } else { "" }, ops.values[0])
    });
    lines.collect()
}

/// The gate's status, then its findings with what is behind them. The usual advice reads `[accept]`.
fn lines(gate: GateResult) -> Vec<String> {
    let findings = gate.findings.into_iter().flat_map(|finding| {
        [finding.headline().replace(ADVICE, " [accept]")].into_iter().chain(finding.behind)
    });
    [words::name_of(&gate.status)].into_iter().chain(findings).collect()
}

pub fn judged(accepted: &Accepted, result: LaneResult) -> Vec<String> {
    lines(gate(accepted, result))
}

fn gate(accepted: &Accepted, result: LaneResult) -> GateResult {
    judge(&result.record, &result.rules, Some(accepted), Policy::default()).gates.pop().unwrap()
}

pub fn held_to(old: LaneResult, new: LaneResult) -> Vec<String> {
    judged(&accept([old]), new)
}

#[test]
fn the_answer_and_each_steady_counter_are_accepted_with_their_inputs_and_labels() {
    let result = base()
        .seed(7)
        .count("ops", &[3, 5])
        .labels("ops", &[("x", 5)])
        .count("alloc.count", &[1])
        .count("retries", &[1])
        .unstable("retries");
    let file = json!(accept([result]));
    assert_eq!(json!([file["lane"], file["seed"]]), json!(["demo", 7]));
    let cell = &file["cells"][0];
    assert_eq!(cell["answer"], "0".repeat(64));
    let (counters, ops) = (cell["counters"].as_object().unwrap(), &cell["counters"]["ops"]);
    assert_eq!(counters.keys().collect::<Vec<_>>(), ["ops"]);
    assert_eq!(json!([ops["values"], ops["labels"]]), json!([[3, 5], { "x": 5 }]));
}

#[test]
fn cells_and_axes_are_sorted_so_that_reordering_a_lane_changes_no_file() {
    let one = "axes = { n = [100, 9, 2.5], kind = ['y', 'x'] }\nvariants.a.command = 'x'";
    let other = "axes = { kind = ['x', 'y'], n = [2.5, 100, 9] }\nvariants.a.command = 'x'";
    let expected = ["x n=2.5", "x n=9", "x n=100", "y n=2.5", "y n=9", "y n=100"];
    for file in [one, other] {
        assert_eq!(
            listed(&accept([measured(file)])),
            expected.map(|it| format!("a kind={it}: 10"))
        );
    }
    let reversed = measured("variants.b.command = 'x'\nvariants.a.command = 'x'");
    assert_eq!(listed(&accept([reversed])), ["a: 10", "b: 10"]);
}

#[test]
fn accepting_a_selection_replaces_its_cells_and_keeps_the_rest() {
    let selection = narrowed(GRID, &["b"], &[1]).count("ops", &[11]);
    assert_eq!(
        listed(&accept([measured(GRID), selection])),
        ["a n=1: 10", "a n=2: 10", "b n=1: 11", "b n=2: 10"]
    );
}

#[test]
fn another_seed_discards_what_was_accepted_before() {
    let selection = narrowed(GRID, &["b"], &[1]).seed(2);
    assert_eq!(listed(&accept([measured(GRID), selection])), ["b n=1: 10"]);
}

#[test]
fn only_accepting_the_whole_lane_drops_the_cells_that_it_has_lost() {
    let smaller = "axes.n = [1]\nvariants.a.command = 'x'";
    assert_eq!(listed(&accept([measured(GRID), measured(smaller)])), ["a n=1: 10"]);
    for selection in [narrowed(smaller, &["a"], &[]), narrowed(smaller, &[], &[1])] {
        assert_eq!(listed(&accept([measured(GRID), selection])).len(), 4);
    }
}

#[test]
fn a_declared_cell_that_check_does_not_visit_stays_accepted() {
    let visited = measured(GRID).edit(|it| it.record.cells.truncate(1)).count("ops", &[11]);
    assert_eq!(
        listed(&accept([measured(GRID), visited])),
        ["a n=1: 11", "a n=2: 10", "b n=1: 10", "b n=2: 10"]
    );
}

#[test]
fn an_extra_cell_lasts_while_its_variant_and_axes_do() {
    let extra = || narrowed(GRID, &["b"], &[50]);
    let (lane, kept) = ("axes.n = [1]\nvariants.b.command = 'x'", "b n=50 (extra): 10");
    assert_eq!(listed(&accept([extra(), measured(lane)])), ["b n=1: 10", kept]);
    assert_eq!(judged(&accept([extra(), measured(lane)]), measured(lane)), ["pass"]);

    for (changed, cell) in [
        ("axes.n = [1]\nvariants.a.command = 'x'", "a n=1"),
        ("axes.m = [1]\nvariants.b.command = 'x'", "b m=1"),
        ("variants.b.command = 'x'", "b"),
    ] {
        assert_eq!(listed(&accept([extra(), measured(changed)])), [format!("{cell}: 10")]);
        assert_eq!(
            held_to(extra(), measured(changed)),
            [
                "fail",
                &format!("{cell}: this cell is new [accept]"),
                "b n=50: it has accepted counts, but the lane no longer has it [accept]"
            ]
        );
    }
}

#[test]
fn an_extra_cell_is_judged_when_it_is_selected() {
    let extra = || narrowed(GRID, &["b"], &[50]);
    assert_eq!(held_to(extra(), extra()), ["pass"]);
    assert_eq!(
        held_to(extra(), extra().count("ops", &[11])),
        ["fail", "b n=50: ops went from 10 to 11 [accept]"]
    );
}

#[test]
fn any_move_of_a_counter_fails_even_a_fall() {
    assert_eq!(held_to(base(), base()), ["pass"]);
    for (new, finding) in [
        (base().count("ops", &[11]), "a: ops went from 10 to 11 [accept]"),
        (base().count("ops", &[9]), "a: ops went from 10 to 9 [accept]"),
        (base().without("ops"), "a: ops was 10 and is no longer reported [accept]"),
        (base().count("rows", &[2]), "a: rows is new, at 2 [accept]"),
    ] {
        assert_eq!(held_to(base(), new), ["fail", finding]);
    }
}

#[test]
fn labels_explain_a_move_and_are_not_themselves_held() {
    let old = || base().labels("ops", &[("x", 10)]);
    assert_eq!(held_to(old(), base().labels("ops", &[("y", 10)])), ["pass"]);
    assert_eq!(
        held_to(old(), base().count("ops", &[12]).labels("ops", &[("x", 10), ("y", 2)])),
        ["fail", "a: ops went from 10 to 12 [accept]", "0 → 2 × y"]
    );
}

#[test]
fn a_counter_that_the_lane_does_not_track_is_not_held() {
    let allocates = |result: LaneResult, count| result.count("alloc.count", &[count]);
    assert_eq!(held_to(allocates(base(), 1), allocates(base(), 2)), ["pass"]);
    assert_eq!(
        held_to(base().unstable("ops"), base().count("ops", &[99]).unstable("ops")),
        ["pass"]
    );
    // Removing the gate that named it changes what is held, which must be accepted too.
    let gated = base_with("gates.g = { metric = 'alloc.count', max = 9 }");
    assert_eq!(
        held_to(allocates(gated, 1), allocates(base(), 1)),
        ["fail", "a: alloc.count was accepted, but the lane no longer names it [accept]"]
    );
}

#[test]
fn what_cannot_be_judged_is_an_error_with_no_advice_to_accept() {
    for (new, finding) in [
        (base().crashed().count("ops", &[11]), "a: not measured: it failed"),
        (base().not_run(), "a: not measured: it was not run"),
        (base().absent("ops"), "a: `ops` is absent: no tracing"),
        (
            base().unstable("ops"),
            "a: `ops` is unstable: 10 in one repeat and 11 in the next; \
             remove the randomness, or gate a narrower counter",
        ),
        (
            base().other_answer().unstable_answer(),
            "a: the answer is unstable between repeats: byte 1; \
             leave times and random values out of it, or set `answer = false`",
        ),
    ] {
        assert_eq!(held_to(base(), new), ["error", finding]);
    }
}

#[test]
fn a_changed_answer_fails_unless_it_was_unstable_when_accepted() {
    assert_eq!(
        held_to(base(), base().other_answer().count("ops", &[11])),
        ["fail", "a: the answer changed [accept]", "a: ops went from 10 to 11 [accept]"]
    );
    assert_eq!(held_to(base().unstable_answer(), base().other_answer()), ["pass"]);
    assert_eq!(held_to(base().unstable_answer(), base().unstable_answer()), ["pass"]);
}

#[test]
fn a_new_cell_fails_only_where_check_visits_it_by_default() {
    let sizes = |rest: &str| base_with(&format!("axes.n = {rest}"));
    assert_eq!(
        held_to(sizes("[1]"), sizes("[1, 2]")),
        ["fail", "a n=2: this cell is new [accept]"]
    );
    assert_eq!(held_to(sizes("[1]"), sizes("[1, 2]\ncheck.where.n = 1")), ["pass"]);
    assert_eq!(held_to(measured(GRID), narrowed(GRID, &[], &[1, 50])), ["pass"]);
}

#[test]
fn a_lost_cell_fails_whatever_is_selected_and_an_unselected_one_does_not() {
    assert_eq!(held_to(measured(GRID), narrowed(GRID, &["a"], &[1])), ["pass"]);
    assert_eq!(
        held_to(base_with("axes.n = [1, 3]"), narrowed(GRID, &["a"], &[1])),
        ["fail", "a n=3: it has accepted counts, but the lane no longer has it [accept]"]
    );
}

#[test]
fn a_selection_with_no_accepted_cell_is_skipped() {
    assert_eq!(
        held_to(measured(GRID), narrowed(GRID, &[], &[50])),
        ["skipped", "the selection has no accepted cell"]
    );
}

#[test]
fn a_chosen_seed_skips_the_gate_but_the_default_seed_cannot() {
    assert_eq!(held_to(base().seed(7), base().seed(7)), ["pass"]);
    assert_eq!(
        held_to(base(), base().seed(7).other_answer()),
        ["skipped", "the counts were accepted with --seed 1"]
    );
    assert_eq!(
        held_to(base().seed(7), base()),
        [
            "error",
            "the counts were accepted with --seed 7; pass that too, or accept them without it"
        ]
    );
}

#[test]
fn the_gate_has_one_name_and_fails_for_a_lane_that_is_gone() {
    let (held, orphaned) =
        (gate(&accept([base()]), base()), evidence_analysis::orphaned("demo").gates.remove(0));
    assert_eq!([&held.name, &held.rule], ["accepted_counts", "counts and answers are as accepted"]);
    assert_eq!([&orphaned.name, &orphaned.rule], ["accepted_counts", "the lane exists"]);
    assert_eq!(
        lines(orphaned),
        [
            "fail",
            "the lane `demo` has accepted counts but no longer exists; \
             move or remove results/demo/counts.json"
        ]
    );
}

#[test]
fn answers_that_join_to_the_same_bytes_are_told_apart() {
    let split = |lengths: &[u64]| base().cell(|cell| cell.answer.lengths = lengths.into());
    assert_eq!(held_to(split(&[1, 2]), split(&[1, 2])), ["pass"]);
    assert_eq!(
        held_to(split(&[1, 2]), split(&[2, 1])),
        ["fail", "a: the answer changed: at input 0 it has 2 bytes instead of 1 [accept]"]
    );
    assert_eq!(
        held_to(split(&[1, 2]), split(&[3])),
        ["fail", "a: the answer changed: it has 1 input instead of 2 [accept]"]
    );
    // Version 1 stored no lengths, and its counts still hold.
    assert_eq!(held_to(split(&[]), split(&[2, 1])), ["pass"]);
}
