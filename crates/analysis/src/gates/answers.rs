//! The gate that holds variants to one answer.

use super::{SAME_ANSWER, conclude, unmeasured};
use crate::grid::points;
use crate::{Cell, Finding, GateResult, GateStatus, LaneResult};

/// None where the lane has nothing to compare, whatever is selected.
pub(super) fn judge(result: &LaneResult) -> Option<GateResult> {
    let mut findings = findings(result);
    if findings.is_empty() {
        let narrowed = result.selection != Default::default();
        if !(narrowed && result.rules.same_answer && result.rules.variants.len() > 1) {
            return None;
        }
        findings.push(Finding::skipped("the selection leaves nothing to compare"));
    }
    Some(conclude(SAME_ANSWER, "the answers agree".into(), findings))
}

pub(super) fn findings(result: &LaneResult) -> Vec<Finding> {
    let mut findings = Vec::new();
    for cell in &result.cells {
        match &cell.answer_detail.wrong {
            Some(how) => findings.push(Finding::new(GateStatus::Fail, cell.name(), how)),
            None if cell.answer_detail.has_reference => findings.push(Finding::pass()),
            None => {}
        }
    }
    for point in points(&result.cells).iter().filter(|it| result.rules.same_answer && it.len() > 1)
    {
        let mut first: Option<&Cell> = None;
        for cell in point.iter().map(|&index| &result.cells[index]) {
            match (unmeasured(cell).or_else(|| unstable_answer(cell)), first) {
                (Some(finding), _) => findings.push(finding),
                (None, Some(first)) => findings.push(compare(first, cell)),
                (None, None) => first = Some(cell),
            }
        }
    }
    findings
}

pub(crate) fn unstable_answer(cell: &Cell) -> Option<Finding> {
    let how = cell.answer_detail.unstable.as_ref()?;
    let message = format!(
        "the answer is unstable between repeats: {how}; leave times and random values out of it"
    );
    Some(Finding::new(GateStatus::Error, cell.name(), message))
}

fn compare(first: &Cell, cell: &Cell) -> Finding {
    if first.answer.is_none() || cell.answer.is_none() {
        return Finding::new(GateStatus::Error, cell.name(), "an answer is missing");
    }
    if first.answer == cell.answer {
        return Finding::pass();
    }
    let how = cell.answer_detail.difference.as_ref().map(|how| format!(": {how}"));
    let message =
        format!("the answer differs from that of {}{}", first.variant, how.unwrap_or_default());
    Finding::new(GateStatus::Fail, cell.name(), message)
}
