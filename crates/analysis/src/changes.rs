//! How a cell's counters moved between two measurements. Counts are exact, so nothing is a ratio.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words::count;
use crate::{Cell, Rules};

const LABELS_SHOWN: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counter {
    /// One value for each input.
    #[schemars(length(min = 1))]
    pub values: Vec<u64>,
    /// They explain a change, and are not themselves compared.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, u64>,
}

/// The cell's counters that are steady enough to compare.
pub fn tracked(cell: &Cell, rules: &Rules) -> BTreeMap<String, Counter> {
    let steady = cell
        .counter_details
        .iter()
        .filter(|(name, it)| it.unstable.is_none() && rules.tracks(name, it.source));
    steady
        .map(|(name, it)| {
            (name.clone(), Counter { values: it.per_input.clone(), labels: it.labels.clone() })
        })
        .collect()
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CounterChange {
    pub counter: String,
    /// Absent on a side that did not report the counter.
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// The input that rose most, or else fell least, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<usize>,
    /// The statements or paths that moved, largest move first.
    pub labels: Vec<String>,
}

impl CounterChange {
    /// A counter that vanished may hide any growth.
    pub fn is_worse(&self) -> bool {
        self.old.is_some_and(|old| self.new.is_none_or(|new| new > old))
    }

    pub fn describe(&self) -> String {
        let name = &self.counter;
        let input = self.input.map(|input| format!(" at input {input}")).unwrap_or_default();
        match (self.old.map(count), self.new.map(count)) {
            (Some(old), Some(new)) => format!("{name} went from {old} to {new}{input}"),
            (Some(old), None) => format!("{name} was {old}{input} and is no longer reported"),
            (_, new) => format!("{name} is new, at {}{input}", new.unwrap_or_default()),
        }
    }
}

pub fn counter_changes(
    old: &BTreeMap<String, Counter>,
    new: &BTreeMap<String, Counter>,
) -> Vec<CounterChange> {
    let change = |name: &String| {
        let sides = [old.get(name), new.get(name)];
        let [before, after] = sides.map(|side| side.map_or(&[][..], |it| &it.values));
        let moved = before
            .iter()
            .zip_longest(after)
            .enumerate()
            .filter(|(_, pair)| pair.clone().left() != pair.clone().right());
        let rise = |pair: &EitherOrBoth<&u64>| {
            pair.clone().map_any(|it| -i128::from(*it), |it| i128::from(*it)).reduce(|a, b| a + b)
        };
        let (input, pair) = moved.min_by_key(|(_, pair)| Reverse(rise(pair)))?;
        Some(CounterChange {
            counter: name.clone(),
            old: pair.clone().left().copied(),
            new: pair.right().copied(),
            input: (before.len().max(after.len()) > 1).then_some(input),
            labels: label_changes(sides),
        })
    };
    old.keys().merge(new.keys()).dedup().filter_map(change).collect()
}

fn label_changes(sides: [Option<&Counter>; 2]) -> Vec<String> {
    let labels = sides.iter().flatten().flat_map(|side| side.labels.keys()).sorted().dedup();
    let counts = labels.map(|label| {
        (label, sides.map(|side| side.and_then(|it| it.labels.get(label)).map_or(0, |it| *it)))
    });
    let moved = counts
        .filter(|(_, [old, new])| old != new)
        .sorted_by_key(|(_, [old, new])| Reverse(old.abs_diff(*new)));
    moved
        .take(LABELS_SHOWN)
        .map(|(label, [old, new])| format!("{} → {} × {label}", count(old), count(new)))
        .collect()
}
