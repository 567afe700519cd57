//! The statements, paths or programs behind a count.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::serde_defaults::is_default;
use crate::words::count;

/// The label under which all those that were not kept are added up.
pub const OTHER_LABELS: &str = "(others)";
/// A program can touch millions of paths, so only the most frequent are kept.
const MOST_KEPT: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Labels {
    /// The most frequent labels, each with its part of the count. The rest are under `(others)`.
    #[serde(rename = "labels", default, skip_serializing_if = "is_default")]
    pub counts: BTreeMap<String, u64>,
    /// No single label under `(others)` had more than this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub others_at_most: u64,
}

impl Labels {
    /// Keeps the most frequent of `all`, which may already have a part under `(others)`.
    pub fn most_frequent_of(mut all: BTreeMap<String, u64>) -> Self {
        let unnamed = all.remove(OTHER_LABELS).unwrap_or(0);
        let mut ranked = all.into_iter().sorted_by_key(|(_, amount)| Reverse(*amount));
        let mut counts: BTreeMap<String, u64> = ranked.by_ref().take(MOST_KEPT).collect();
        let dropped = ranked.map(|(_, amount)| amount).collect_vec();
        if let rest @ 1.. = dropped.iter().fold(unnamed, |sum, it| sum.saturating_add(*it)) {
            counts.insert(OTHER_LABELS.into(), rest);
        }
        Self { counts, others_at_most: unnamed.max(dropped.first().copied().unwrap_or(0)) }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.counts.keys().filter(|label| *label != OTHER_LABELS)
    }

    /// What is known of a label's count. One that is not listed may be among the others.
    pub fn count_of(&self, label: &str) -> RangeInclusive<u64> {
        self.counts.get(label).map_or(0..=self.others_at_most, |amount| *amount..=*amount)
    }

    /// Up to `most` lines such as `10 × SELECT ?`, most frequent first.
    pub fn lines(&self, most: usize) -> Vec<String> {
        let ranked = self.counts.iter().sorted_by_key(|(_, amount)| Reverse(**amount)).take(most);
        let mut lines =
            ranked.map(|(label, amount)| format!("{} × {label}", count(*amount))).collect_vec();
        if self.counts.len() > most {
            lines.push(format!("and {} more", self.counts.len() - most));
        }
        lines
    }
}
