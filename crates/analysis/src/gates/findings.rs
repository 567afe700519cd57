//! The findings that several kinds of gate share, and how findings add up to a gate's verdict.

use std::cmp::Reverse;

use evidence_model::{Cell, CellStatus, Finding, GateResult, GateStatus, Status};

const MAX_FINDINGS: usize = 20;
pub(super) const LEFT_OUT: &str = "the selection leaves out its cells";

/// A finding, with the indices of the cells whose further runs could change it.
pub(super) type FindingWithCells = (Finding, Vec<usize>);

/// A gate's verdict from its findings. It keeps the worst few.
pub(crate) fn conclude(name: &str, rule: String, mut findings: Vec<Finding>) -> GateResult {
    findings.sort_by_key(|finding| Reverse(finding.status));
    let status = findings.first().map_or(GateStatus::Error, |worst| worst.status);
    match status {
        GateStatus::Skipped => findings.truncate(1),
        _ => findings.retain(|finding| finding.status > GateStatus::Pass),
    }
    if findings.len() > MAX_FINDINGS {
        let rest = findings.split_off(MAX_FINDINGS);
        findings.push(Finding::new(rest[0].status, "", format!("and {} more", rest.len())));
    }
    GateResult { name: name.into(), status, rule, findings }
}

/// What these gates make of the lane as a whole.
pub(crate) fn worst_status(gates: &[GateResult], strict: bool) -> Status {
    let of_gate = |gate: &GateResult| match gate.status {
        GateStatus::Error => Status::Error,
        GateStatus::Fail => Status::Fail,
        GateStatus::Inconclusive if strict => Status::Fail,
        _ => Status::Pass,
    };
    gates.iter().map(of_gate).max().unwrap_or_default()
}

/// The finding for a cell that has no measurements.
pub(super) fn unmeasured(cell: &Cell) -> Option<Finding> {
    let why = match cell.status {
        CellStatus::Ok => return None,
        CellStatus::Error => "it failed",
        CellStatus::Timeout => "it timed out",
        CellStatus::NotRun => "it was not run",
    };
    Some(Finding::error(cell.name(), format!("not measured: {why}")))
}

pub(crate) fn unstable_answer(cell: &Cell) -> Option<Finding> {
    let how = cell.answer_detail.unstable.as_ref()?;
    let message = how.map(|how| {
        format!("the answer is unstable between repeats: {how}; leave times and random values out of it, or set `answer = false`")
    });
    Some(Finding::error(cell.name(), message))
}
