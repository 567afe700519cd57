//! Gates on a variant's time or instructions over those of the first variant.

use evidence_harness::Gate;
use evidence_model::metric::catalogue::INSTRUCTIONS;
use evidence_model::{Cell, Finding, GateStatus, Part, PartRatio, grid, words};

use super::bounds::{Allowed, Bounds};
use super::findings::{FindingWithCells, LEFT_OUT, unmeasured};
use super::scope::Scope;
use crate::{blame, comparison};

pub(super) fn judge(scope: &Scope, gate: &Gate, bounds: &Bounds) -> Vec<FindingWithCells> {
    let Scope { record, rules, .. } = scope;
    let judge_ratio = match record.metrics.get(&gate.metric).is_sampled() {
        true => judge_times,
        false => judge_instructions,
    };
    let judge_pair = |first, cell| {
        unmeasured(first).or_else(|| unmeasured(cell)).unwrap_or_else(|| {
            let allowed = bounds.at(&cell.params);
            allowed.map_or_else(
                |why| Finding::error(cell.name(), why),
                |it| judge_ratio(scope, [first, cell], it),
            )
        })
    };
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
                true => (judge_pair(first, cell), vec![point[0], index]),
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

/// Over all inputs together.
fn judge_instructions(
    scope: &Scope,
    cells @ [first, cell]: [&Cell; 2],
    allowed: Allowed,
) -> Finding {
    let metric = scope.record.metrics.get(INSTRUCTIONS);
    if let Some(finding) = cells.iter().find_map(|cell| scope.unusable_counter(cell, metric)) {
        return finding;
    }
    let [before, after] = cells.map(|cell| {
        let counts =
            cell.counter_details.get(INSTRUCTIONS).into_iter().flat_map(|it| &it.per_input);
        counts.map(|count| *count as f64).sum::<f64>()
    });
    if allowed.holds(after / before) {
        return Finding::pass();
    }
    let message = format!(
        "it takes {:.3} times the instructions of {}, and must be {}",
        after / before,
        first.variant,
        allowed.describe(words::exact),
    );
    Finding { behind: blame::grown(cells), ..Finding::new(GateStatus::Fail, cell.name(), message) }
}

fn judge_times(scope: &Scope, [first, cell]: [&Cell; 2], allowed: Allowed) -> Finding {
    let paired = |timing| comparison::paired(first, cell, timing, scope.among());
    let Some(ratio) = scope.record.timing.and_then(paired) else {
        return Finding::error(cell.name(), "it has no paired runs");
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
