//! From a record and its rules to all the verdicts on a lane.

use evidence_model::{
    ACCEPTED_COUNTS, Accepted, Cell, Finding, GateResult, GateStatus, Record, Rules, Status,
    Verdicts, WarningKind,
};

use crate::{comparison, gates, slope, warnings};

/// What the command asks of a lane beyond the lane's own rules.
#[derive(Clone, Copy, Default)]
pub struct Policy {
    /// An inconclusive gate fails the lane.
    pub strict: bool,
    /// It is an error if every gate was skipped, so that a `check` cannot pass without checking.
    pub needs_a_verdict: bool,
    /// Output that changes between repeats gets a note instead of an error. That suits commands
    /// that are only being timed against each other.
    pub allows_unstable_answers: bool,
}

pub fn judge(
    record: &Record,
    rules: &Rules,
    accepted: Option<&Accepted>,
    policy: Policy,
) -> Verdicts {
    let slopes = slope::all(record, rules);
    let mut verdicts = Verdicts {
        gates: gates::all(record, rules, accepted, policy.allows_unstable_answers),
        warnings: warnings::of(record, rules, &slopes, accepted.is_some()),
        slopes,
        ..Verdicts::default()
    };
    if !policy.allows_unstable_answers {
        verdicts.warnings.retain(|warning| warning.kind != WarningKind::UnstableAnswer);
    }
    if let Some(timing) = record.timing.filter(|_| !verdicts.answers_differ()) {
        verdicts.comparisons = comparison::all(&record.cells, timing);
        verdicts.table_comparisons = comparison::for_tables(record, rules, timing);
        verdicts.warnings.extend(warnings::slow_first_calls(&verdicts.comparisons));
    }
    let status = status(record, &verdicts.gates, policy.strict);
    let judged_nothing = verdicts.gates.iter().all(|gate| gate.status == GateStatus::Skipped);
    let error = if record.cells.is_empty() {
        Some("the lane no longer has any cell of this result; run it again")
    } else if policy.needs_a_verdict && status == Status::Pass && judged_nothing {
        Some(
            "nothing was judged; use `evidence run` for times, or `evidence check --accept` to \
             hold today's counts",
        )
    } else {
        None
    };
    let status = if error.is_some() { status.max(Status::Error) } else { status };
    let is_open = verdicts.gates.iter().any(|gate| gate.status == GateStatus::Inconclusive);
    Verdicts {
        status,
        is_inconclusive: is_open && status == Status::Pass,
        error: error.map(Into::into),
        ..verdicts
    }
}

/// The verdict on a lane that has accepted counts but no longer exists.
pub fn orphaned(lane: &str) -> Verdicts {
    let message = format!(
        "the lane `{lane}` has accepted counts but no longer exists; move or remove \
         results/{lane}/counts.json"
    );
    let findings = vec![Finding::new(GateStatus::Fail, "", message)];
    let gates = vec![gates::conclude(ACCEPTED_COUNTS, "the lane exists".into(), findings)];
    Verdicts { status: Status::Fail, gates, ..Verdicts::default() }
}

fn status(record: &Record, gates: &[GateResult], strict: bool) -> Status {
    if record.was_interrupted {
        Status::Interrupted
    } else if !record.cells.iter().all(Cell::is_ok) {
        Status::Error
    } else {
        gates::worst_status(gates, strict)
    }
}
