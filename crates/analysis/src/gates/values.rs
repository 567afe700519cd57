//! Gates on a cell's own counts, times and ratios.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evidence_harness::Gate;
use itertools::Itertools;

use super::bounds::Bounds;
use super::{Judged, LEFT_OUT, unmeasured, unusable_counter};
use crate::metric::Metric;
use crate::{Cell, Finding, GateStatus, LaneResult, comparison, grid, words};

const LABELS_SHOWN: usize = 8;

pub(super) fn judge(cell: &Cell, name: &str, bounds: &Bounds) -> Finding {
    let metric = Metric::named(name);
    let unusable = || unusable_counter(cell, name).filter(|_| metric.is_counter());
    if let Some(finding) = unmeasured(cell).or_else(unusable) {
        return finding;
    }
    let error = |message| Finding::new(GateStatus::Error, cell.name(), message);
    let allowed = match bounds.at(&cell.params) {
        Ok(allowed) => allowed,
        Err(problem) => return error(problem),
    };
    let Some(figure) = metric.of(cell) else {
        return error(format!("`{name}` was not measured; only commands have processor times"));
    };
    let detail = cell.counter_details.get(name).filter(|_| metric.is_counter());
    let values = detail.map_or(vec![figure], |it| it.per_input.iter().map(|n| *n as f64).collect());
    // The largest value comes first, since the labels belong to it.
    let outside = [&figure].into_iter().chain(&values).find(|value| !allowed.holds(**value));
    let Some(&value) = outside else { return Finding::pass() };
    let input = values.iter().position(|other| *other == value).filter(|_| values.len() > 1);
    let input = input.map(|input| format!(" at input {input}")).unwrap_or_default();
    let limit = allowed.describe(|limit| metric.show(limit));
    let message = format!("{name} is {}{input}, but must be {limit}", metric.show(value));
    let behind =
        detail.map(|detail| most_frequent(&detail.labels, LABELS_SHOWN)).unwrap_or_default();
    Finding { behind, ..Finding::new(GateStatus::Fail, cell.name(), message) }
}

/// A counter's labels as lines, most frequent first.
pub fn most_frequent(labels: &BTreeMap<String, u64>, most: usize) -> Vec<String> {
    let ranked = labels.iter().sorted_by_key(|(_, count)| Reverse(**count)).take(most);
    let mut lines =
        ranked.map(|(label, count)| format!("{} × {label}", words::count(*count))).collect_vec();
    if labels.len() > most {
        lines.push(format!("and {} more", labels.len() - most));
    }
    lines
}

pub(super) fn judge_ratios(result: &LaneResult, gate: &Gate, bounds: &Bounds) -> Vec<Judged> {
    let among = comparison::pairs(&result.cells).len();
    let mut findings = Vec::new();
    for point in grid::points(&result.cells) {
        let first = &result.cells[point[0]];
        let mut variants = result.rules.variants.iter();
        let baseline = variants.find(|(name, it)| it.filter.matches(name, &first.params));
        let baseline = baseline.map(|(name, _)| name);
        for &index in &point {
            let cell = &result.cells[index];
            if !gate.filter.matches(&cell.variant, &cell.params) || baseline == Some(&cell.variant)
            {
                continue;
            }
            findings.push(match baseline == Some(&first.variant) {
                true => (judge_ratio(result, first, cell, bounds, among), vec![point[0], index]),
                false => (Finding::skipped(LEFT_OUT), Vec::new()),
            });
        }
    }
    if findings.is_empty() {
        let finding = match result.selection == Default::default() {
            true => Finding::new(GateStatus::Error, "", "a ratio needs a variant after the first"),
            false => Finding::skipped(LEFT_OUT),
        };
        findings.push((finding, Vec::new()));
    }
    findings
}

fn judge_ratio(
    result: &LaneResult,
    first: &Cell,
    cell: &Cell,
    bounds: &Bounds,
    among: usize,
) -> Finding {
    if let Some(finding) = unmeasured(first).or_else(|| unmeasured(cell)) {
        return finding;
    }
    let ratio = result.timing.and_then(|timing| comparison::paired(first, cell, timing, among));
    let (ratio, allowed) = match (ratio, bounds.at(&cell.params)) {
        (Some(ratio), Ok(allowed)) => (ratio, allowed),
        (_, Err(problem)) => return Finding::new(GateStatus::Error, cell.name(), problem),
        (None, _) => return Finding::new(GateStatus::Error, cell.name(), "it has no paired runs"),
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
