//! Making labels fit to be stored in a file that gets committed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use evidence_analysis::statement_text::fold_columns;
use evidence_harness::Count;
use evidence_harness::protocol::StageTimes;
use evidence_model::Labels;
use evidence_model::metric::LabelKind;
use itertools::Itertools;
use regex::Regex;

use super::generated;
use crate::scrub::Scrubber;
use crate::sql_text;

const MAX_CHARACTERS: usize = 300;
/// For a statement that is still long without its column lists. Its joins tell it from others.
const MAX_STATEMENT_CHARACTERS: usize = 900;

/// The labels of `counts` added up, without private text, and cut to a readable length.
pub(super) fn for_storing(counts: &[&Count], kind: LabelKind, scrubber: &Scrubber) -> Labels {
    let raw = counts.iter().flat_map(|count| &count.labels);
    // Values go first, because many statements then share a label and the rest is done once.
    let masked = relabel(raw, |label| match kind {
        LabelKind::Statement => sql_text::label(label),
        LabelKind::Text | LabelKind::None => sql_text::without_sql_values(label),
        LabelKind::Path
        | LabelKind::Program
        | LabelKind::Address
        | LabelKind::Request
        | LabelKind::Function => label.into(),
    });
    Labels::most_frequent_of(relabel(&masked, |label| match kind {
        LabelKind::Statement if label.len() > MAX_CHARACTERS => {
            shorten(scrubber.scrub(&fold_columns(label)), MAX_STATEMENT_CHARACTERS)
        }
        LabelKind::Statement => scrubber.scrub(label),
        _ => clean_text(label, scrubber),
    }))
}

/// Stage times under names that are cleaned as labels are. Those that get one name are added up.
pub(crate) fn stages_for_storing(stages: StageTimes, scrubber: &Scrubber) -> StageTimes {
    let mut stored = StageTimes::default();
    for (name, nanoseconds) in stages {
        let name = clean_text(&sql_text::without_sql_values(&name), scrubber);
        let total = stored.entry(name).or_default();
        *total = total.saturating_add(nanoseconds);
    }
    stored
}

fn clean_text(text: &str, scrubber: &Scrubber) -> String {
    // A value in a query string, unless it is a small number, and the name in an email address.
    static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x)
              (?<key> [?&] [A-Za-z0-9_.%\[\]-]+ = ) (?: [0-9]{0,4} [^0-9&\x20] | [0-9]{5} ) [^&\x20]*
            | [A-Za-z0-9._+-]+ (?<domain> (?:@|%40) [A-Za-z][A-Za-z0-9-]* \. [A-Za-z]{2} )";
        Regex::new(pattern).expect("a valid pattern")
    });
    let text = generated::fold_known(&scrubber.scrub(text));
    shorten(PERSONAL.replace_all(&text, "${key}*${domain}").into(), MAX_CHARACTERS)
}

/// Renames each label, and adds up those that get the same name.
fn relabel<'a>(
    labels: impl IntoIterator<Item = (&'a String, &'a u64)>,
    rename: impl Fn(&str) -> String,
) -> BTreeMap<String, u64> {
    let mut merged = Count::default();
    labels.into_iter().for_each(|(label, amount)| merged.add(Some(&rename(label)), *amount));
    merged.labels
}

/// Cuts the middle, since a statement's tables and conditions come after its many columns.
fn shorten(label: String, most: usize) -> String {
    let characters = label.chars().collect_vec();
    let Some(excess @ 1..) = characters.len().checked_sub(most) else { return label };
    let (head, tail) = characters.split_at(most / 3);
    head.iter().chain(&['…']).chain(&tail[excess + 1..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_text_loses_only_its_generated_and_personal_parts() {
        for (text, stored) in [
            ("/proc/4121/task/4125/stat", "/proc/*/task/*/stat"),
            ("127.0.0.1:41873 127.0.0.1:5432", "127.0.0.1:* 127.0.0.1:5432"),
            ("{scratch}/tmpa_8x0k2p/part40", "{scratch}/*/part40"),
            ("GET /users?name=ann&page=2", "GET /users?name=*&page=2"),
            ("mail ann.lee@example.org", "mail *@example.org"),
            ("node_modules/pg@8.1.0/index.js", "node_modules/pg@8.1.0/index.js"),
        ] {
            assert_eq!(clean_text(text, &Scrubber::default()), stored);
        }
    }

    #[test]
    fn stages_that_differ_only_in_a_value_are_added_up() {
        let stages = [("parse", 1), ("SELECT 'a'", 2), ("SELECT 'b'", 3)];
        let named = |stages: &[(&str, u64)]| stages.iter().map(|it| (it.0.into(), it.1)).collect();
        let stored = stages_for_storing(named(&stages), &Scrubber::default());
        assert_eq!(stored, named(&[("parse", 1), ("SELECT ?", 5)]));
    }
}
