//! Which statements, paths or programs account for a count, or for a change in it.
//!
//! Only the most frequent labels are stored, so a label that one side lacks may still have occurred
//! there. A line is shown only for a change that is certain in spite of that.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use evidence_model::words::count;
use evidence_model::{BEFORE_SITES, Counter, CounterDetail, Labels, Sites};
use itertools::Itertools;

use crate::statement_text::{difference, fold_columns};

const LINES_SHOWN: usize = 8;

/// Lines such as `53 → 54 × SELECT ?`, largest change first. `sides` are the old counter and the
/// new one, and `shown_input` is the input whose change the lines will stand under.
pub(crate) fn explain(sides: [Option<&Counter>; 2], shown_input: usize) -> Vec<String> {
    let (nothing, nowhere) = (Labels::default(), Sites::new());
    let sites = sides[1].map_or(&nowhere, |new| &new.sites);
    let [old, new] = sides.map(|side| side.map_or(Some(&nothing), over_all_inputs));
    let has_several_inputs = sides.iter().flatten().any(|side| side.values.len() > 1);
    let (heading, lines) = match old.zip(new) {
        Some((old, new)) => {
            (has_several_inputs.then(|| "over all inputs:".into()), lines(old, new, sites))
        }
        // Version 1 kept the labels of one input only, so both sides must have kept the same one.
        None => match sides.into_iter().flatten().map(labelled_input).all_equal_value() {
            Ok(Some(input)) => {
                let [old, new] = sides.map(|side| side.map_or(&nothing, |it| &it.labels));
                (
                    (input != shown_input).then(|| format!("at input {input}:")),
                    lines(old, new, sites),
                )
            }
            _ => return Vec::new(),
        },
    };
    heading.filter(|_| !lines.is_empty()).into_iter().chain(lines).collect()
}

fn over_all_inputs(counter: &Counter) -> Option<&Labels> {
    let is_all = counter.values.len() == 1 || counter.values.iter().all(|value| *value == 0);
    counter.all_inputs.as_ref().or(is_all.then_some(&counter.labels))
}

/// The input that `labels` belongs to: the first one that has the largest value.
fn labelled_input(counter: &Counter) -> Option<usize> {
    counter.values.iter().position_min_by_key(|value| Reverse(**value))
}

/// Up to `most` lines such as `10 × SELECT ?`, most frequent first, each with its lines of source.
pub(crate) fn most_frequent(detail: &CounterDetail, most: usize) -> Vec<String> {
    let counts = &detail.labels.counts;
    let ranked = counts.iter().sorted_by_key(|(_, amount)| Reverse(**amount)).take(most);
    let shown = ranked.flat_map(|(label, amount)| with_sites(count(*amount), label, &detail.sites));
    shown
        .chain((counts.len() > most).then(|| format!("and {} more", counts.len() - most)))
        .collect()
}

struct Move<'a> {
    label: &'a str,
    before: RangeInclusive<u64>,
    after: RangeInclusive<u64>,
    /// Negative for a fall.
    least_change: i128,
}

fn lines(old: &Labels, new: &Labels, sites: &Sites) -> Vec<String> {
    let moves = old.names().merge(new.names()).dedup().map(|label| {
        let (before, after) = (old.count_of(label), new.count_of(label));
        let least_rise = i128::from(after.start().saturating_sub(*before.end()));
        let least_fall = i128::from(before.start().saturating_sub(*after.end()));
        Move { label, before, after, least_change: least_rise - least_fall }
    });
    let moves = moves.filter(|it| it.least_change != 0);
    let mut moves =
        moves.sorted_by_key(|it| Reverse(it.least_change.abs())).take(LINES_SHOWN).collect_vec();
    let mut replacing = HashMap::new();
    for (label, change) in moves.iter().map(|it| (it.label, it.least_change)).collect_vec() {
        let fell_as_much =
            moves.iter().enumerate().filter(|(_, it)| change > 0 && it.least_change == -change);
        let alike = fell_as_much.filter_map(|(at, it)| Some((at, difference(it.label, label)?)));
        if let Some((at, (_, how))) = alike.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) {
            moves.remove(at);
            replacing.insert(label, format!("  in place of a like one, now {how}"));
        }
    }
    let described = moves.into_iter().flat_map(|Move { label, before, after, .. }| {
        let figures = format!("{} → {}", show(before), show(after));
        with_sites(figures, label, sites).chain(replacing.remove(label))
    });
    let mut lines = described.collect_vec();
    if lines.is_empty() && old.others_at_most.max(new.others_at_most) > 0 {
        lines.push("the change is among labels that were too rare to be kept".into());
    }
    lines
}

fn with_sites(figures: String, label: &str, sites: &Sites) -> impl Iterator<Item = String> + use<> {
    let places = sites.get(label).map(|places| format!("{BEFORE_SITES}{}", places.join(", ")));
    [format!("{figures} × {}", fold_columns(label))].into_iter().chain(places)
}

fn show(known: RangeInclusive<u64>) -> String {
    let most = count(*known.end());
    if known.start() == known.end() { most } else { format!("at most {most}") }
}
