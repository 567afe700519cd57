//! Which counters moved between two measurements of a cell, and how that is explained.

use evidence_analysis::changes::{counter_changes, tracked_counters};
use evidence_model::{CounterChange, LaneResult};

use crate::edits::*;

pub fn changes(old: LaneResult, new: LaneResult) -> Vec<CounterChange> {
    let [before, after] =
        [&old, &new].map(|it| tracked_counters(&it.record.cells[0], &it.record, &it.rules));
    counter_changes(&before, &after, &new.record.metrics, &new.rules)
}

/// Each change in words, marked where it counts as worse.
pub fn described(old: LaneResult, new: LaneResult) -> Vec<String> {
    let mark = |change: &CounterChange| if change.is_worse() { "worse: " } else { "" };
    changes(old, new).iter().map(|it| format!("{}{}", mark(it), it.describe())).collect()
}

fn ops_moved(old: &[u64], new: &[u64]) -> Vec<String> {
    described(base().count("ops", old), base().count("ops", new))
}

/// The lines that explain a rise of `ops` with these labels.
fn explained(old: &[(&str, u64)], new: &[(&str, u64)]) -> Vec<String> {
    let new = base().count("ops", &[11]).labels("ops", new);
    changes(base().labels("ops", old), new).remove(0).labels
}

fn tracked_names(result: LaneResult) -> Vec<String> {
    tracked_counters(&result.record.cells[0], &result.record, &result.rules).into_keys().collect()
}

#[test]
fn equal_counts_are_no_change_whatever_their_labels() {
    assert_eq!(ops_moved(&[1, 2], &[1, 2]), [""; 0]);
    let [old, new] = ["x", "y"].map(|label| base().labels("ops", &[(label, 10)]));
    assert_eq!(described(old, new), [""; 0]);
}

#[test]
fn any_rise_is_worse_and_a_fall_is_not() {
    assert_eq!(
        ops_moved(&[1_400_000], &[1_400_001]),
        ["worse: ops went from 1,400,000 to 1,400,001"]
    );
    assert_eq!(ops_moved(&[0], &[1]), ["worse: ops went from 0 to 1"]);
    assert_eq!(ops_moved(&[10], &[9]), ["ops went from 10 to 9"]);
}

#[test]
fn a_vanished_counter_is_worse_and_so_is_a_new_one_with_a_count() {
    assert_eq!(
        described(base(), base().without("ops")),
        ["worse: ops was 10 and is no longer reported"]
    );
    assert_eq!(described(base().without("ops"), base()), ["worse: ops is new, at 10"]);
    assert_eq!(described(base(), base().count("rows", &[0])), ["rows is new, at 0"]);
}

#[test]
fn the_input_shown_is_the_one_that_rose_most_or_else_fell_least() {
    // The largest value need not move, and a large fall hides no rise.
    assert_eq!(
        ops_moved(&[90, 1, 1, 50], &[90, 3, 6, 2]),
        ["worse: ops went from 1 to 6 at input 2"]
    );
    assert_eq!(ops_moved(&[9, 9, 9], &[9, 1, 7]), ["ops went from 9 to 7 at input 2"]);
    assert_eq!(ops_moved(&[1, 5], &[3, 7]), ["worse: ops went from 1 to 3 at input 0"]);
    assert_eq!(ops_moved(&[1, 2], &[2, 1]), ["worse: ops went from 1 to 2 at input 0"]);
}

#[test]
fn the_largest_counts_do_not_overflow() {
    assert_eq!(
        ops_moved(&[u64::MAX, 0], &[0, u64::MAX]),
        ["worse: ops went from 0 to 18,446,744,073,709,551,615 at input 1"]
    );
}

#[test]
fn an_input_that_only_one_side_has_is_a_change() {
    assert_eq!(ops_moved(&[4], &[4, 7]), ["worse: ops is new, at 7 at input 1"]);
    assert_eq!(ops_moved(&[4], &[5, 7]), ["worse: ops went from 4 to 5 at input 0"]);
    assert_eq!(ops_moved(&[4, 7], &[4]), ["worse: ops was 7 at input 1 and is no longer reported"]);
}

#[test]
fn each_counter_is_listed_once_in_the_order_of_the_names() {
    let old = base().count("z", &[1]).count("gone", &[2]);
    let new = base().count("z", &[3]).count("added", &[4]);
    assert_eq!(
        described(old, new),
        [
            "worse: added is new, at 4",
            "worse: gone was 2 and is no longer reported",
            "worse: z went from 1 to 3"
        ]
    );
}

#[test]
fn labels_that_moved_are_listed_by_the_size_of_the_move_and_then_by_name() {
    assert_eq!(
        explained(
            &[("steady", 5), ("fell", 9), ("gone", 2), ("rose", 1)],
            &[("steady", 5), ("fell", 1), ("added", 2), ("rose", 1200)]
        ),
        ["1 → 1,200 × rose", "9 → 1 × fell", "0 → 2 × added", "2 → 0 × gone"]
    );
    assert_eq!(explained(&[], &[]), [""; 0]);
}

#[test]
fn only_the_eight_largest_moves_are_listed() {
    let labels: Vec<_> =
        ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"].into_iter().zip(2..).collect();
    let ones: Vec<_> = labels.iter().map(|(label, _)| (*label, 1)).collect();
    let lines = explained(&ones, &labels);
    assert_eq!((lines.len(), &*lines[0], &*lines[7]), (8, "1 → 11 × j", "1 → 4 × c"));
}

#[test]
fn a_new_counter_is_explained_by_all_its_labels() {
    let new = base().labels("ops", &[("x", 3), ("y", 7)]);
    assert_eq!(changes(base().without("ops"), new)[0].labels, ["0 → 7 × y", "0 → 3 × x"]);
}

#[test]
fn counters_that_vary_with_the_runtime_are_tracked_only_when_the_lane_names_them() {
    let names = |rules: &str| {
        let result = base_with(rules).count("alloc.count", &[1]).count("fs.list", &[1]);
        let observed = ["fs.open", "sql.statements"].into_iter();
        tracked_names(observed.fold(result, |it, name| it.count(name, &[1]).observed(name)))
    };
    // `fs.list` is the worker's own count here.
    assert_eq!(names(""), ["fs.list", "ops", "sql.statements"]);
    assert_eq!(
        names("gates.g = { metric = 'alloc.count', max = 1 }"),
        ["alloc.count", "fs.list", "ops", "sql.statements"]
    );
    assert_eq!(
        names("tables.t = { kind = 'ledger', columns = ['fs.open'] }"),
        ["fs.list", "fs.open", "ops", "sql.statements"]
    );
    assert_eq!(names("tolerance.'fs.open' = 2"), ["fs.list", "fs.open", "ops", "sql.statements"]);
}

#[test]
fn an_unstable_counter_is_never_tracked() {
    let gated = base_with("gates.g = { metric = 'ops', max = 1 }");
    assert_eq!(tracked_names(gated.count("rows", &[1]).unstable("ops")), ["rows"]);
}
