//! The counters that follow from the text of SQL statements, whichever instrument saw them.

use evidence_harness::Count;
use evidence_harness::sql::{STATEMENTS, TRANSACTIONS};
use evidence_model::lane::CounterFilter;
use evidence_model::metric::catalogue::{MOST_REPEATED, declaration_of_counter};
use evidence_model::metric::{Declaration, LabelKind};
use evidence_model::{CounterDetail, OTHER_LABELS};
use evidence_process::{Fault, Step};
use indexmap::IndexMap;

use crate::instrument::Readings;
use crate::sql_text::{self, Filter, Statement};

pub(super) fn needs_labelled_statements() -> String {
    format!("it needs `{STATEMENTS}` with the text of each statement")
}

/// Sets transaction control apart, and adds the counters that the lane's filters pick out. The
/// labels keep their values until they are stored, so that masking cannot change a count.
pub(super) fn derive_counters(
    readings: &mut Readings,
    filters: &IndexMap<String, CounterFilter>,
) -> Step<()> {
    let mut filters = statement_filters(filters)?;
    let Readings { counts, declarations, absent, .. } = readings;
    filters.retain(|(name, _)| !counts.contains_key(*name));
    let Some(all) = counts.get_mut(STATEMENTS).filter(|count| is_fully_labelled(count)) else {
        let unlabelled = counts.contains_key(STATEMENTS).then(needs_labelled_statements);
        let unseen = absent.get(STATEMENTS).cloned();
        absent.extend(unseen.clone().map(|reason| (TRANSACTIONS.into(), reason)));
        if let Some(reason) = unseen.or(unlabelled) {
            absent.extend(filters.iter().map(|(name, _)| (name.to_string(), reason.clone())));
        }
        return Ok(());
    };
    let all = std::mem::take(all);
    let mut control = counts.remove(TRANSACTIONS).unwrap_or_default();
    let (mut work, mut picked) = (Count::default(), vec![Count::default(); filters.len()]);
    let mut pick = |text: &str, amount: u64| {
        let statement = Statement::read(text);
        for ((_, filter), count) in filters.iter().zip(&mut picked) {
            if filter.matches(&statement) {
                count.add(Some(text), amount);
            }
        }
        statement.is_transaction_control()
    };
    for (text, amount) in &control.labels {
        pick(text, *amount);
    }
    for (text, amount) in &all.labels {
        let count = if pick(text, *amount) { &mut control } else { &mut work };
        count.add(Some(text), *amount);
    }
    let declared = Declaration::counter(LabelKind::Statement);
    for ((name, filter), count) in filters.into_iter().zip(picked) {
        let lacks_text = all.labels.contains_key(OTHER_LABELS)
            || (filter.names_transaction_control() && !is_fully_labelled(&control));
        if lacks_text {
            absent.insert(name.into(), needs_labelled_statements());
            continue;
        }
        let mut texts = work.labels.keys().chain(control.labels.keys());
        if count.total == 0
            && let Some(why) = texts.find_map(|text| filter.near_miss(&Statement::read(text)))
        {
            return Err(Fault::Failed(format!("the filter of `counters.{name}` {why}")));
        }
        counts.insert(name.into(), count);
        declarations.insert(name.into(), declared);
    }
    counts.extend([(STATEMENTS.into(), work), (TRANSACTIONS.into(), control)]);
    declarations.insert(TRANSACTIONS.into(), declared);
    Ok(())
}

pub(super) fn is_fully_labelled(count: &Count) -> bool {
    count.labels.values().sum::<u64>() == count.total
}

fn statement_filters(filters: &IndexMap<String, CounterFilter>) -> Step<Vec<(&str, Filter)>> {
    let mut parsed = Vec::new();
    for (name, filter) in filters {
        if let CounterFilter::Statements(written) = filter {
            let refuse = |why| Fault::BadInput(format!("the filter of `counters.{name}` {why}"));
            parsed.push((name.as_str(), Filter::parse(written).map_err(refuse)?));
        }
    }
    Ok(parsed)
}

/// The most times that one statement ran, values aside. Call it after [`derive_counters`].
pub(super) fn derive_most_repeated(Readings { counts, declarations, absent, .. }: &mut Readings) {
    let all = match counts.get(STATEMENTS) {
        _ if counts.contains_key(MOST_REPEATED) => return,
        Some(all) if is_fully_labelled(all) && !all.labels.contains_key(OTHER_LABELS) => all,
        Some(_) => return drop(absent.insert(MOST_REPEATED.into(), needs_labelled_statements())),
        None => {
            return absent
                .extend(absent.get(STATEMENTS).map(|why| (MOST_REPEATED.into(), why.clone())));
        }
    };
    let mut by_label = Count::default();
    all.labels
        .iter()
        .for_each(|(text, amount)| by_label.add(Some(&sql_text::label(text)), *amount));
    let mut most = Count::default();
    let top = by_label.labels.iter().rev().max_by_key(|(_, amount)| **amount);
    top.inspect(|(label, amount)| most.add(Some(label), **amount));
    counts.insert(MOST_REPEATED.into(), most);
    declarations.insert(MOST_REPEATED.into(), declaration_of_counter(MOST_REPEATED));
}

/// Only the most repeated statement is its counter's label. The others did not drop to zero, so a
/// comparison must know them as "at most as many".
pub(super) fn bound_the_rest(most_repeated: &mut CounterDetail) {
    let CounterDetail { per_input, labels, all_inputs, .. } = most_repeated;
    labels.others_at_most = per_input.iter().copied().max().unwrap_or(0);
    all_inputs.iter_mut().for_each(|all| all.others_at_most = per_input.iter().sum());
}
