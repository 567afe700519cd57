//! Gates on a variant's time over that of the first variant.

use evidence_harness::Gate;
use evidence_model::{Cell, Finding, GateStatus, Part, PartRatio, Record, grid, words};

use super::bounds::Bounds;
use super::findings::{FindingWithCells, LEFT_OUT, unmeasured};
use super::scope::Scope;
use crate::comparison;

pub(super) fn judge(scope: &Scope, gate: &Gate, bounds: &Bounds) -> Vec<FindingWithCells> {
    let (Scope { record, rules, .. }, among) = (scope, scope.among());
    let mut findings = Vec::new();
    for point in grid::points(&record.cells) {
        let first = &record.cells[point[0]];
        let mut variants = rules.variants.iter();
        let baseline = variants.find(|(name, it)| it.filter.matches(name, &first.params));
        let baseline = baseline.map(|(name, _)| name);
        for &index in &point {
            let cell = &record.cells[index];
            if !gate.filter.matches(&cell.variant, &cell.params) || baseline == Some(&cell.variant)
            {
                continue;
            }
            findings.push(match baseline == Some(&first.variant) {
                true => (judge_ratio(record, first, cell, bounds, among), vec![point[0], index]),
                false => (Finding::skipped(LEFT_OUT), Vec::new()),
            });
        }
    }
    if findings.is_empty() {
        let finding = match record.selection.is_whole() {
            true => Finding::error("", "a ratio needs a variant after the first"),
            false => Finding::skipped(LEFT_OUT),
        };
        findings.push((finding, Vec::new()));
    }
    findings
}

fn judge_ratio(
    record: &Record,
    first: &Cell,
    cell: &Cell,
    bounds: &Bounds,
    among: usize,
) -> Finding {
    if let Some(finding) = unmeasured(first).or_else(|| unmeasured(cell)) {
        return finding;
    }
    let ratio = record.timing.and_then(|timing| comparison::paired(first, cell, timing, among));
    let (ratio, allowed) = match (ratio, bounds.at(&cell.params)) {
        (Some(ratio), Ok(allowed)) => (ratio, allowed),
        (_, Err(problem)) => return Finding::error(cell.name(), problem),
        (None, _) => return Finding::error(cell.name(), "it has no paired runs"),
    };
    // The median says nothing of a few slow inputs or calls, but the user pays for those too.
    let is_over = |it: &&PartRatio| it.part == Part::Total && it.ci[0] > allowed.high;
    let (figure, value, ci) = match ratio.moved.iter().find(is_over) {
        Some(total) => ("total time", total.ratio, Some(total.ci)),
        None => ("time", ratio.ratio, ratio.ci),
    };
    let may_be_over =
        ratio.open.is_some_and(|it| it.part == Part::Total && it.ci[1] > allowed.high);
    let status = allowed.judge(ci).max(if may_be_over {
        GateStatus::Inconclusive
    } else {
        GateStatus::Pass
    });
    let interval = ci.map_or("one run".into(), |ci| words::span(ci, words::significant));
    let message = format!(
        "{figure} is {} ({interval}) times that of {}, and must be {}",
        words::significant(value),
        first.variant,
        allowed.describe(words::exact),
    );
    Finding::new(status, cell.name(), message)
}
