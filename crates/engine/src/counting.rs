//! The counting pass for one cell: a warm-up, then each input with counters on, done twice.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evidence_analysis::{Cell, CellStatus, CounterDetail, Source};
use evidence_harness::sql::{STATEMENTS, TRANSACTIONS, counter_for};
use evidence_harness::{Count, Counts};
use itertools::Itertools;

use crate::answer::{Answer, first_difference};
use crate::error::Step;
use crate::scrub::Scrubber;
use crate::sql_text;
use crate::subject::{Counted, Subject};

const MAX_LABELS: usize = 40;
const MAX_LABEL_CHARACTERS: usize = 300;

/// Each input's outcome in the first repeat, and in the second.
pub(crate) struct Repeats([Vec<Counted>; 2]);

/// The second repeat is a fresh process, so a count that depends on a hash seed shows as unstable.
pub(crate) fn count(start: impl Fn() -> Step<Subject>) -> Step<Repeats> {
    let repeat = |is_first: bool| {
        let mut subject = start()?;
        if is_first || subject.is_stateful {
            subject.warm_up()?;
        }
        let counted = (0..subject.inputs).map(|input| subject.count(input)).collect::<Step<_>>()?;
        subject.finish().map(|_| counted)
    };
    Ok(Repeats([repeat(true)?, repeat(false)?]))
}

impl Repeats {
    /// Writes the counters and the answer into `cell`, and returns the answer to each input.
    /// `filters` holds the name and text of each counter that picks out statements.
    pub fn record(
        mut self,
        cell: &mut Cell,
        filters: &[(&String, &String)],
        scrubber: &Scrubber,
    ) -> Vec<Answer> {
        for counted in self.0.iter_mut().flatten() {
            tidy_statements(&mut counted.counters, filters);
            tidy_statements(&mut counted.observed.counts, filters);
        }
        let observed = self.merge_observed(cell);
        cell.absent_counters.values_mut().for_each(|reason| *reason = scrubber.scrub(reason));
        let names: BTreeSet<&String> =
            self.0.iter().flatten().flat_map(|it| it.counters.keys()).collect();
        for name in names {
            let is_sql = name.starts_with("sql.") || filters.iter().any(|it| it.0 == name);
            let mut detail = self.detail(name, |label| match is_sql {
                true => scrubber.scrub(&sql_text::without_quoted_values(label)),
                false => scrubber.scrub(label),
            });
            if observed.contains(name) {
                let caveat =
                    self.0[0].iter().find_map(|counted| counted.observed.caveats.get(name));
                (detail.source, detail.caveat) =
                    (Source::Observed, caveat.map(|it| scrubber.scrub(it)));
            }
            cell.counters.insert(name.clone(), detail.per_input.iter().copied().max().unwrap_or(0));
            cell.counter_details.insert(name.clone(), detail);
        }
        for (name, _) in filters.iter().filter(|(name, _)| !cell.counters.contains_key(*name)) {
            let unlabelled = || format!("it needs `{STATEMENTS}` with the text of each statement");
            let reason = cell.absent_counters.get(STATEMENTS).cloned().unwrap_or_else(unlabelled);
            cell.absent_counters.insert(name.to_string(), reason);
        }
        let wrong = self.0[0].iter().enumerate().find_map(|(input, counted)| {
            let how = counted.answer.difference_from(counted.expected.as_ref()?)?;
            Some(format!("the answer differs from the lane's reference: input {input}, {how}"))
        });
        cell.answer_detail.wrong = wrong.map(|how| scrubber.scrub(&how));
        cell.answer_detail.has_reference =
            self.0[0].iter().all(|counted| counted.expected.is_some());
        let [answers, again] =
            self.0.map(|repeat| repeat.into_iter().map(|it| it.answer).collect_vec());
        cell.answer_detail.unstable =
            first_difference(&again, &answers).map(|how| scrubber.scrub(&how));
        cell.answer = Some(Answer::joined_hash(&answers));
        cell.status = CellStatus::Ok;
        answers
    }

    /// Moves in the observed counters that the program does not report itself, and returns their
    /// names. One that was unseen for any input is absent from the cell.
    fn merge_observed(&mut self, cell: &mut Cell) -> BTreeSet<String> {
        let all = || self.0.iter().flatten();
        let is_own = |name: &String| all().any(|counted| counted.counters.contains_key(name));
        let absent: BTreeMap<_, _> =
            all().flat_map(|counted| counted.observed.absent.clone()).collect();
        let seen: BTreeSet<&String> =
            all().flat_map(|counted| counted.observed.counts.keys()).collect();
        let is_whole =
            |name: &String| all().all(|counted| counted.observed.counts.contains_key(name));
        let names: BTreeSet<String> =
            seen.into_iter().filter(|name| !is_own(name) && is_whole(name)).cloned().collect();
        cell.absent_counters = absent.into_iter().filter(|(name, _)| !is_own(name)).collect();
        for counted in self.0.iter_mut().flatten() {
            let counts = std::mem::take(&mut counted.observed.counts);
            counted.counters.extend(counts.into_iter().filter(|(name, _)| names.contains(name)));
        }
        names
    }

    fn detail(&self, name: &str, scrub: impl Fn(&str) -> String) -> CounterDetail {
        let total = |counted: &Counted| counted.counters.get(name).map_or(0, |count| count.total);
        let [per_input, again] =
            self.0.each_ref().map(|repeat| repeat.iter().map(total).collect_vec());
        let largest =
            self.0[0].iter().rev().max_by_key(|it| total(it)).and_then(|it| it.counters.get(name));
        CounterDetail {
            source: Source::Worker,
            labels: largest.map(|count| stored_labels(count, scrub)).unwrap_or_default(),
            unstable: per_input.iter().zip(&again).find(|(a, b)| a != b).map(|(a, b)| [*a, *b]),
            per_input,
            caveat: None,
        }
    }
}

/// Removes the literals from statement labels, sets transaction control apart, and derives the
/// counters that filter statements.
fn tidy_statements(counts: &mut Counts, filters: &[(&String, &String)]) {
    for (_, count) in counts.iter_mut().filter(|(name, _)| name.starts_with("sql.")) {
        count.labels = relabel(&count.labels, sql_text::normalise);
    }
    let fully_labelled = |count: &&Count| count.labels.values().sum::<u64>() == count.total;
    let Some(all) = counts.get(STATEMENTS).filter(fully_labelled).cloned() else { return };
    counts.insert(STATEMENTS.into(), Count::default());
    counts.entry(TRANSACTIONS.into()).or_default();
    for (statement, amount) in &all.labels {
        counts.entry(counter_for(statement).into()).or_default().add(Some(statement), *amount);
    }
    let statements = counts[STATEMENTS].clone();
    for (name, wanted) in filters {
        let matches = sql_text::matcher(wanted);
        let mut labels = statements.labels.clone();
        labels.retain(|statement, _| matches(statement));
        counts.entry(name.to_string()).or_insert(Count { total: labels.values().sum(), labels });
    }
}

fn relabel(labels: &BTreeMap<String, u64>, new: impl Fn(&str) -> String) -> BTreeMap<String, u64> {
    let mut merged = Count::default();
    labels.iter().for_each(|(label, amount)| merged.add(Some(&new(label)), *amount));
    merged.labels
}

/// The most frequent labels, with the rest under one.
fn stored_labels(count: &Count, scrub: impl Fn(&str) -> String) -> BTreeMap<String, u64> {
    let labels = relabel(&count.labels, |label| shorten(scrub(label)));
    let mut ranked = labels.into_iter().sorted_by_key(|(_, amount)| Reverse(*amount));
    let mut kept: BTreeMap<String, u64> = ranked.by_ref().take(MAX_LABELS).collect();
    if let rest @ 1.. = ranked.fold(0u64, |sum, (_, amount)| sum.saturating_add(amount)) {
        kept.insert("(others)".into(), rest);
    }
    kept
}

/// Cuts the middle, since a statement's tables and conditions come after its many columns.
fn shorten(label: String) -> String {
    let characters = label.chars().collect_vec();
    let Some(excess @ 1..) = characters.len().checked_sub(MAX_LABEL_CHARACTERS) else {
        return label;
    };
    let (head, tail) = characters.split_at(MAX_LABEL_CHARACTERS / 3);
    head.iter().chain(&['…']).chain(&tail[excess + 1..]).collect()
}
