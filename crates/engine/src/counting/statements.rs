//! The counters that follow from the text of SQL statements, whichever instrument saw them.

use evidence_harness::Count;
use evidence_harness::sql::{STATEMENTS, TRANSACTIONS, counter_for};
use evidence_model::lane::CounterFilter;
use evidence_model::metric::{Declaration, LabelKind};
use indexmap::IndexMap;

use super::labels::relabel;
use crate::instrument::Readings;
use crate::sql_text;

pub(super) fn needs_labelled_statements() -> String {
    format!("it needs `{STATEMENTS}` with the text of each statement")
}

/// Removes the literals from statement labels, sets transaction control apart, and adds the
/// counters that the lane's filters pick out.
pub(super) fn derive_counters(readings: &mut Readings, filters: &IndexMap<String, CounterFilter>) {
    let Readings { counts, declarations, absent, .. } = readings;
    for (name, count) in counts.iter_mut() {
        if declarations[name].labels == LabelKind::Statement {
            count.labels = relabel(&count.labels, sql_text::normalise);
        }
    }
    let filters = filters.iter().filter_map(|(name, filter)| match filter {
        CounterFilter::Statements(wanted) => Some((name, wanted)),
        CounterFilter::Files { .. } => None,
    });
    let is_fully_labelled = |count: &&Count| count.labels.values().sum::<u64>() == count.total;
    let Some(all) = counts.get(STATEMENTS).filter(is_fully_labelled).cloned() else {
        let unlabelled = counts.contains_key(STATEMENTS).then(needs_labelled_statements);
        let unseen = absent.get(STATEMENTS).cloned();
        absent.extend(unseen.clone().map(|reason| (TRANSACTIONS.into(), reason)));
        if let Some(reason) = unseen.or(unlabelled) {
            let underived = filters.filter(|(name, _)| !counts.contains_key(*name));
            absent.extend(underived.map(|(name, _)| (name.clone(), reason.clone())));
        }
        return;
    };
    counts.insert(STATEMENTS.into(), Count::default());
    counts.entry(TRANSACTIONS.into()).or_default();
    for (statement, amount) in &all.labels {
        counts.entry(counter_for(statement).into()).or_default().add(Some(statement), *amount);
    }
    let declared = Declaration::counter(LabelKind::Statement);
    declarations.insert(TRANSACTIONS.into(), declared);
    for (name, wanted) in filters {
        let matches = sql_text::matcher(wanted);
        let mut labels = counts[STATEMENTS].labels.clone();
        labels.retain(|statement, _| matches(statement));
        counts.entry(name.clone()).or_insert(Count { total: labels.values().sum(), labels });
        declarations.insert(name.clone(), declared);
    }
}
