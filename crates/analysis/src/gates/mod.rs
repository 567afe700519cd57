//! Gates. Nothing passes by absence: what was not measured is an error.

mod accepted;
mod answers;
mod bounds;
mod budgets;
mod declared;
mod findings;
mod growth;
mod ratios;
mod scope;
mod values;

use evidence_model::rules::gate_text;
use evidence_model::{Accepted, GateResult, GateStatus, Record, Rules};

pub use answers::answers_differ;
pub(crate) use findings::{conclude, unstable_answer, worst_status};
use scope::Scope;
pub(crate) use scope::unstable;

/// The gate on answers, the lane's own gates, and the gate on accepted counts, in that order.
pub(crate) fn all(
    record: &Record,
    rules: &Rules,
    accepted: Option<&Accepted>,
    allows_unstable_answers: bool,
) -> Vec<GateResult> {
    let answers = answers::judge(record, rules, allows_unstable_answers);
    let accepted = accepted.map(|accepted| accepted::judge(&Scope::new(record, rules), accepted));
    answers.into_iter().chain(own(record, rules)).chain(accepted).collect()
}

/// The gates of the lane file, its workers and `--gate`.
pub(crate) fn own(record: &Record, rules: &Rules) -> Vec<GateResult> {
    let scope = Scope::new(record, rules);
    let judged = rules.gates.iter().map(|(name, gate)| {
        let findings = declared::judge(&scope, gate).into_iter().map(|(finding, _)| finding);
        conclude(name, gate_text::describe(gate), findings.collect())
    });
    judged.collect()
}

/// For each finding that more rounds could still settle, the cells that it rests on.
pub(crate) fn undecided_cells(record: &Record, rules: &Rules) -> Vec<Vec<usize>> {
    let is_sampled = |metric: &str| record.metrics.get(metric).is_sampled();
    cells_behind(GateStatus::Inconclusive, record, rules, is_sampled)
}

/// For each failure of a gate on a metric that `is_wanted`, the cells that it rests on.
pub(crate) fn failed_cells(
    record: &Record,
    rules: &Rules,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Vec<usize>> {
    cells_behind(GateStatus::Fail, record, rules, is_wanted)
}

fn cells_behind(
    status: GateStatus,
    record: &Record,
    rules: &Rules,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Vec<usize>> {
    let scope = Scope::new(record, rules);
    let gates = rules.gates.values().filter(|gate| is_wanted(&gate.metric));
    let findings = gates.flat_map(|gate| declared::judge(&scope, gate));
    findings.filter(|(finding, _)| finding.status == status).map(|(_, cells)| cells).collect()
}
