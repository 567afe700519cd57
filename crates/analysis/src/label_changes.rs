//! Which statements, paths or programs account for a change in a count.
//!
//! Only the most frequent labels are stored, so a label that one side lacks may still have occurred
//! there. A line is shown only for a change that is certain in spite of that.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use evidence_model::words::count;
use evidence_model::{Counter, Labels};
use itertools::Itertools;

const LINES_SHOWN: usize = 8;

/// Lines such as `53 → 54 × SELECT ?`, largest change first. `sides` are the old counter and the
/// new one, and `shown_input` is the input whose change the lines will stand under.
pub(crate) fn explain(sides: [Option<&Counter>; 2], shown_input: usize) -> Vec<String> {
    let nothing = Labels::default();
    let [old, new] = sides.map(|side| side.map_or(Some(&nothing), over_all_inputs));
    let has_several_inputs = sides.iter().flatten().any(|side| side.values.len() > 1);
    let (heading, lines) = match old.zip(new) {
        Some((old, new)) => {
            (has_several_inputs.then(|| "over all inputs:".into()), lines(old, new))
        }
        // Version 1 kept the labels of one input only, so both sides must have kept the same one.
        None => match sides.into_iter().flatten().map(labelled_input).all_equal_value() {
            Ok(Some(input)) => {
                let [old, new] = sides.map(|side| side.map_or(&nothing, |it| &it.labels));
                ((input != shown_input).then(|| format!("at input {input}:")), lines(old, new))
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

fn lines(old: &Labels, new: &Labels) -> Vec<String> {
    let labels = old.names().merge(new.names()).dedup();
    let moved = labels.filter_map(|label| {
        let (before, after) = (old.count_of(label), new.count_of(label));
        let least_rise = after.start().saturating_sub(*before.end());
        let least_change = least_rise.max(before.start().saturating_sub(*after.end()));
        (least_change > 0).then_some((least_change, before, after, label))
    });
    let largest = moved.sorted_by_key(|(change, ..)| Reverse(*change)).take(LINES_SHOWN);
    let mut lines = largest
        .map(|(_, before, after, label)| format!("{} → {} × {label}", show(before), show(after)))
        .collect_vec();
    if lines.is_empty() && old.others_at_most.max(new.others_at_most) > 0 {
        lines.push("the change is among labels that were too rare to be kept".into());
    }
    lines
}

fn show(known: RangeInclusive<u64>) -> String {
    let most = count(*known.end());
    if known.start() == known.end() { most } else { format!("at most {most}") }
}
