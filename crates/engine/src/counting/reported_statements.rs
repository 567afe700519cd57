//! Joining the statements that a program reports with those that were seen from outside.
//!
//! The two may be the same statements, as when a worker watches a connection that a hook sees too,
//! or those of different databases. So each statement counts as often as the side with more of it says.

use std::collections::HashMap;

use evidence_harness::Count;
use evidence_harness::sql::{STATEMENTS, TRANSACTIONS};
use evidence_model::Source;

use super::statements::is_fully_labelled;
use crate::running::Counted;
use crate::sql_text;

/// If the program reports statements in any region, the sum becomes its counter in all of them.
pub(super) fn join(repeats: &mut [Vec<Counted>; 2]) {
    let is_reported = |counted: &Counted| counted.readings[0].counts.contains_key(STATEMENTS);
    if !repeats.iter().flatten().any(is_reported) {
        return;
    }
    for counted in repeats.iter_mut().flatten() {
        let [reported, observed, ..] = &mut counted.readings[..] else { continue };
        if observed.source != Source::Observed {
            continue;
        }
        let Some(seen) = observed.some_statements.take() else {
            reported.counts.remove(STATEMENTS);
            reported.absent.extend(
                observed.absent.get(STATEMENTS).map(|why| (STATEMENTS.into(), why.clone())),
            );
            continue;
        };
        let control = reported.counts.get(TRANSACTIONS).cloned().unwrap_or_default();
        add_unreported(reported.counts.entry(STATEMENTS.into()).or_default(), &control, &seen);
    }
}

fn add_unreported(reported: &mut Count, reported_control: &Count, seen: &Count) {
    // Without their text, there is no telling which statements the program has counted.
    if !is_fully_labelled(reported)
        || (reported.total > 0
            && !reported
                .labels
                .keys()
                .any(|it| sql_text::holds_sql(it) || seen.labels.contains_key(it)))
    {
        return;
    }
    if seen.total == 0 || seen.labels == reported.labels {
        return;
    }
    let mut unmatched: HashMap<String, u64> = HashMap::new();
    for (text, amount) in reported.labels.iter().chain(&reported_control.labels) {
        *unmatched.entry(sql_text::label(text)).or_default() += amount;
    }
    for (text, amount) in &seen.labels {
        let left = unmatched.entry(sql_text::label(text)).or_default();
        let matched = (*left).min(*amount);
        *left -= matched;
        reported.add(Some(text), amount - matched);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(labels: &[(Option<&str>, u64)]) -> Count {
        let mut count = Count::default();
        labels.iter().for_each(|(label, amount)| count.add(*label, *amount));
        count
    }

    #[test]
    fn a_statement_that_both_sides_have_counts_once() {
        let seen = count(&[(Some("SELECT a FROM t WHERE id = $1"), 10)]);
        for (reported, total) in [
            (Some("SELECT a FROM t WHERE id = %s"), 10),
            (Some("SELECT value FROM cache"), 13),
            (Some("the orders query"), 3),
            (None, 3),
        ] {
            let mut sum = count(&[(reported, 3)]);
            add_unreported(&mut sum, &Count::default(), &seen);
            assert_eq!(sum.total, total, "{reported:?}");
        }
    }
}
