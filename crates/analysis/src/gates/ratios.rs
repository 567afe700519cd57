//! Gates on a variant's time over that of the first variant.

use evidence_harness::Gate;
use evidence_model::{Cell, Finding, Record, grid, words};

use super::bounds::Bounds;
use super::findings::{FindingWithCells, LEFT_OUT, unmeasured};
use super::scope::Scope;
use crate::comparison;

pub(super) fn judge(
    &Scope { record, rules, .. }: &Scope,
    gate: &Gate,
    bounds: &Bounds,
) -> Vec<FindingWithCells> {
    let among = comparison::pairs(&record.cells).len();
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
    let interval = ratio.ci.map_or("one run".into(), |ci| words::span(ci, words::significant));
    let message = format!(
        "time is {} ({interval}) times that of {}, and must be {}",
        words::significant(ratio.ratio),
        first.variant,
        allowed.describe(words::exact),
    );
    Finding::new(allowed.judge(ratio.ci), cell.name(), message)
}
