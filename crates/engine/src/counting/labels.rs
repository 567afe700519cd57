//! Making labels fit to be stored in a file that gets committed.

use std::collections::BTreeMap;

use evidence_harness::Count;
use evidence_model::Labels;
use evidence_model::metric::LabelKind;
use itertools::Itertools;

use crate::scrub::Scrubber;
use crate::sql_text;

const MAX_CHARACTERS: usize = 300;

/// The labels of `counts` added up, without private text, and cut to a readable length.
pub(super) fn for_storing(counts: &[&Count], kind: LabelKind, scrubber: &Scrubber) -> Labels {
    let raw = relabel(counts.iter().flat_map(|count| &count.labels), str::to_owned);
    Labels::most_frequent_of(relabel(&raw, |label| match kind {
        LabelKind::Statement => shorten(scrubber.scrub(&sql_text::without_quoted_values(label))),
        _ => shorten(scrubber.scrub(label)),
    }))
}

/// Renames each label, and adds up those that get the same name.
pub(super) fn relabel<'a>(
    labels: impl IntoIterator<Item = (&'a String, &'a u64)>,
    rename: impl Fn(&str) -> String,
) -> BTreeMap<String, u64> {
    let mut merged = Count::default();
    labels.into_iter().for_each(|(label, amount)| merged.add(Some(&rename(label)), *amount));
    merged.labels
}

/// Cuts the middle, since a statement's tables and conditions come after its many columns.
fn shorten(label: String) -> String {
    let characters = label.chars().collect_vec();
    let Some(excess @ 1..) = characters.len().checked_sub(MAX_CHARACTERS) else { return label };
    let (head, tail) = characters.split_at(MAX_CHARACTERS / 3);
    head.iter().chain(&['…']).chain(&tail[excess + 1..]).collect()
}
