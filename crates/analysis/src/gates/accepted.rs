//! The gate that holds a lane to its accepted counts and answers.

use std::collections::HashMap;

use evidence_model::metric::catalogue::{MOST_REPEATED, WIDENED_SINCE_VERSION_1};
use evidence_model::{
    ACCEPTED_COUNTS, Accepted, AcceptedCell, Cell, DEFAULT_SEED, Finding, GateResult, GateStatus,
    Source, grid, words,
};

use super::findings::{conclude, unmeasured, unstable_answer};
use super::scope::Scope;
use crate::accepted::may_still_exist;
use crate::changes::{counter_changes, portable_counters};

pub(super) fn judge(scope: &Scope, accepted: &Accepted) -> GateResult {
    let other_seed = format!("the counts were accepted with --seed {}", accepted.seed);
    let findings = match scope.record.provenance.seed {
        seed if seed == accepted.seed => findings(scope, accepted),
        // The user chose no seed, so skipping would turn the gate off without their asking.
        DEFAULT_SEED => {
            let message = format!("{other_seed}; pass that too, or accept them without it");
            vec![Finding::error("", message)]
        }
        _ => vec![Finding::skipped(&other_seed)],
    };
    conclude(ACCEPTED_COUNTS, "counts and answers are as accepted".into(), findings)
}

fn findings(scope: &Scope, accepted: &Accepted) -> Vec<Finding> {
    let mut unmatched: HashMap<_, _> =
        accepted.cells.iter().map(|it| (grid::key(&it.variant, &it.params), it)).collect();
    let is_version_1 = accepted.is_from_version_1;
    let declared = grid::index(&scope.declared_cells);
    let mut findings = vec![Finding::skipped("the selection has no accepted cell")];
    for cell in &scope.record.cells {
        let key = grid::key(&cell.variant, &cell.params);
        let is_checked_by_default =
            declared.contains_key(&key) && scope.rules.check.matches(&cell.variant, &cell.params);
        match unmatched.remove(&key) {
            Some(accepted) => findings.extend(cell_findings(scope, accepted, cell, is_version_1)),
            None if is_checked_by_default => findings.push(fail(cell.name(), "this cell is new")),
            None => {}
        }
    }
    for cell in &accepted.cells {
        let key = grid::key(&cell.variant, &cell.params);
        if unmatched.contains_key(&key)
            && !declared.contains_key(&key)
            && !may_still_exist(cell, scope.record, scope.rules)
        {
            let name = words::cell_name(&cell.variant, &cell.params);
            findings.push(fail(name, "it has accepted counts, but the lane no longer has it"));
        }
    }
    findings
}

fn cell_findings(
    scope: &Scope,
    accepted: &AcceptedCell,
    cell: &Cell,
    is_version_1: bool,
) -> Vec<Finding> {
    let Scope { record, rules, .. } = scope;
    if let Some(finding) = unmeasured(cell) {
        return vec![finding];
    }
    let mut findings = vec![Finding::pass()];
    if accepted.answer.exists() && rules.has_answer(&cell.variant) {
        let changed = (!cell.answer.matches(&accepted.answer)).then(|| {
            let how =
                cell.answer.difference_in_length(&accepted.answer).map(|it| format!(": {it}"));
            fail(cell.name(), &format!("the answer changed{}", how.unwrap_or_default()))
        });
        findings.extend(unstable_answer(cell).or(changed));
    }
    let mut counters = portable_counters(cell, record, rules);
    // What a later release sees for the first time is no change in the program.
    counters.retain(|name, _| {
        let is_ours =
            cell.counter_details[name].source == Source::Observed || name == MOST_REPEATED;
        let is_new_to_us = is_version_1 && is_ours && WIDENED_SINCE_VERSION_1.contains(&&**name);
        !is_new_to_us || accepted.counters.contains_key(name)
    });
    for change in counter_changes(&accepted.counters, &counters, &record.metrics, rules) {
        // A counter that is simply gone has changed. One that is unstable or could not be seen is
        // an error instead, since accepting would not mend it.
        let name = &change.counter;
        let is_known = cell.absent_counters.contains_key(name) || cell.counters.contains_key(name);
        let unusable = scope.unusable_counter(cell, record.metrics.get(name)).filter(|_| is_known);
        if unusable.is_none() && is_known && !counters.contains_key(name) {
            findings.push(fail(
                cell.name(),
                &format!("{name} was accepted, but the lane no longer names it"),
            ));
            continue;
        }
        let moved = fail(cell.name(), &change.describe());
        findings.push(unusable.unwrap_or(Finding { behind: change.labels, ..moved }));
    }
    findings
}

fn fail(cell: String, what: &str) -> Finding {
    let message = format!("{what}; if that is right, run `evidence check --accept`");
    Finding::new(GateStatus::Fail, cell, message)
}
