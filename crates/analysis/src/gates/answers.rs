//! The gate that holds variants to one answer.

use evidence_model::grid::points;
use evidence_model::{Cell, Finding, GateResult, GateStatus, Record, Rules, SAME_ANSWER};
use itertools::Itertools;

use super::findings::{conclude, unmeasured, unstable_answer};

/// None where the lane has nothing to compare, whatever is selected.
pub(super) fn judge(record: &Record, rules: &Rules, allows_unstable: bool) -> Option<GateResult> {
    let mut findings = findings(record, rules);
    // Neither accepted counts nor `compare` could hold such an answer, even if no other variant
    // has to agree with it.
    let answering =
        record.cells.iter().filter(|it| !allows_unstable && rules.has_answer(&it.variant));
    findings.extend(answering.filter_map(unstable_answer));
    findings =
        findings.into_iter().unique_by(|it| (it.cell.clone(), it.message.to_string())).collect();
    if findings.is_empty() {
        let answering = rules.variants.keys().filter(|name| rules.has_answer(name)).count();
        if record.selection.is_whole() || !rules.same_answer || answering < 2 {
            return None;
        }
        findings.push(Finding::skipped("the selection leaves nothing to compare"));
    }
    Some(conclude(SAME_ANSWER, "the answers agree".into(), findings))
}

/// Whether a variant's answer is wrong, which makes timing it pointless.
pub fn answers_differ(record: &Record, rules: &Rules) -> bool {
    findings(record, rules).iter().any(|finding| finding.status == GateStatus::Fail)
}

fn findings(record: &Record, rules: &Rules) -> Vec<Finding> {
    let answers = |cell: &&Cell| rules.has_answer(&cell.variant);
    let mut findings = Vec::new();
    for cell in record.cells.iter().filter(answers) {
        match &cell.answer_detail.wrong {
            Some(how) => findings.push(Finding::new(GateStatus::Fail, cell.name(), how.clone())),
            None if cell.answer_detail.has_reference => findings.push(Finding::pass()),
            None => {}
        }
    }
    for point in points(&record.cells).into_iter().filter(|_| rules.same_answer) {
        let cells =
            point.into_iter().map(|index| &record.cells[index]).filter(answers).collect_vec();
        let mut first: Option<&Cell> = None;
        for &cell in cells.iter().filter(|_| cells.len() > 1) {
            match (unmeasured(cell).or_else(|| unstable_answer(cell)), first) {
                (Some(finding), _) => findings.push(finding),
                (None, Some(first)) => findings.push(compare(first, cell)),
                (None, None) => first = Some(cell),
            }
        }
    }
    findings
}

fn compare(first: &Cell, cell: &Cell) -> Finding {
    if !first.answer.exists() || !cell.answer.exists() {
        return Finding::error(cell.name(), "an answer is missing");
    }
    if first.answer.matches(&cell.answer) {
        return Finding::pass();
    }
    let what = format!("the answer differs from that of {}", first.variant);
    let message = match &cell.answer_detail.difference {
        Some(how) => how.map(|how| format!("{what}: {how}")),
        None => what.into(),
    };
    Finding::new(GateStatus::Fail, cell.name(), message)
}
