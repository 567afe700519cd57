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
    let scope = Scope::new(record, rules);
    let sampled = rules.gates.values().filter(|gate| record.metrics.get(&gate.metric).is_sampled());
    let findings = sampled.flat_map(|gate| declared::judge(&scope, gate));
    let open = findings.filter(|(finding, _)| finding.status == GateStatus::Inconclusive);
    open.map(|(_, cells)| cells).collect()
}
