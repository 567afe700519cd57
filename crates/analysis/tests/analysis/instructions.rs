//! The rules that apply to a count without noise.

use evidence_analysis::diff::{Terms, diff};
use evidence_model::GateStatus::*;
use evidence_model::metric::catalogue::INSTRUCTIONS;
use evidence_model::*;

use crate::diff::PAIRED;
use crate::edits::*;
use crate::script::*;

fn growing(metric: &str, cost: impl Fn(f64) -> f64) -> LaneResult {
    let gate = format!("gates.g = {{ metric = '{metric}', slope_over = 'n', max = 1.3 }}");
    let result = measured(&format!("axes.n = [100, 1000, 10000, 100000]\n{gate}\n[variants.a]"));
    (0..4).fold(result, |result, at| {
        result.at(at, |it| it.count(metric, &[cost(10f64.powi(at as i32 + 2)) as u64]))
    })
}

#[test]
fn a_quadratic_that_shows_only_at_the_largest_size_fails() {
    let late = |n: f64| 1000.0 * n + 0.02 * n * n;
    let (status, why) = verdict(growing(INSTRUCTIONS, late));
    assert_eq!((status, why.contains("slope 1.40 from 10,000 to 100,000")), (Fail, true), "{why}");
    assert_eq!(verdict(growing("ops", late)).0, Pass);
    assert_eq!(verdict(growing(INSTRUCTIONS, |n| 1e6 + 50.0 * n * n.log2())).0, Pass);
}

#[test]
fn a_quadratic_behind_a_large_start_up_fails_and_one_that_is_drowned_gets_a_note() {
    assert_eq!(verdict(growing(INSTRUCTIONS, |n| 5e8 + 0.04 * n * n + n)).0, Fail);
    let notes = |mut result: LaneResult| {
        judge(&mut result, false);
        assert_eq!(result.verdicts.status, Status::Pass);
        result
            .verdicts
            .warnings
            .iter()
            .filter(|it| it.kind == WarningKind::FixedCostDominates)
            .count()
    };
    assert_eq!(notes(growing(INSTRUCTIONS, |n| 5e8 + 0.001 * n * n)), 1);
    assert_eq!(notes(growing(INSTRUCTIONS, |n| 5e8 + 4000.0 * n)), 0);
}

fn at(count: u64) -> LaneResult {
    base().count(INSTRUCTIONS, &[count])
}

fn compared(old: LaneResult, new: LaneResult, terms: Terms) -> CellDiff {
    diff(&old.record, &new.record, &new.rules, &[], terms).comparisons.remove(0)
}

#[test]
fn one_percent_is_tolerated_and_an_unstable_count_is_never_a_pass() {
    let change = |old, new| compared(old, new, PAIRED).change;
    let unstable =
        |count| at(count).detail(INSTRUCTIONS, |it| it.unstable = Some([count, count + 50]));
    assert_eq!(change(at(1000), at(1010)), Change::Unchanged);
    assert_eq!(change(at(1000), at(1011)), Change::Regressed);
    assert_eq!(change(at(1000), at(989)), Change::Improved);
    assert_eq!(change(unstable(1000), unstable(1030)), Change::Error);
}

#[test]
fn instructions_from_another_host_are_not_compared() {
    let saved = Terms { paired: false, ..PAIRED };
    assert_eq!(compared(at(1000), at(2000), saved).change, Change::Regressed);
    assert_eq!(compared(at(1000).host("other"), at(2000), saved).change, Change::Unchanged);
}

#[test]
fn a_machine_that_slowed_down_between_two_profiles_does_not_blame_the_largest_function() {
    let profiled = |total: u64, times: [u64; 4]| {
        let whole: u64 = times.iter().sum();
        let functions =
            ["large", "middling", "small", "planted"].into_iter().zip(times).map(|(name, ns)| {
                FunctionCost { name: name.into(), cost: ns * total / whole, ..Default::default() }
            });
        let profile = Profile {
            kind: ProfileKind::EstimatedInstructions,
            total,
            profiled_ns: Some(whole),
            functions: functions.collect(),
            advice: None,
        };
        at(total).cell(|cell| cell.profile = Some(profile))
    };
    let (old, new) = (profiled(100_000, [700, 200, 70, 30]), profiled(103_000, [840, 240, 84, 54]));
    let lines = compared(old, new, PAIRED).counters.remove(0).labels;
    assert!(lines.len() == 2 && lines[1].starts_with("  planted: "), "{lines:?}");
}
