//! The parts of a label that differ from run to run, such as ports and temporary names.

use std::collections::HashSet;
use std::sync::LazyLock;

use evidence_harness::Count;
use evidence_model::metric::LabelKind;
use itertools::Itertools;
use regex::Regex;

use crate::instrument::Readings;
use crate::sql_text;

/// Where a count was repeated but its labels were not, replaces each word that only the `first`
/// repeat has with `*`. This needs no knowledge of how a program makes up its names.
pub(super) fn fold_unrepeated(first: &mut Readings, second: &Readings) {
    for (name, count) in &mut first.counts {
        let Some(again) = second.counts.get(name) else { continue };
        let is_sql = first.declarations[name].labels == LabelKind::Statement;
        if is_sql || again.total != count.total || again.labels == count.labels {
            continue;
        }
        let repeated: HashSet<&str> = again.labels.keys().flat_map(|it| words(it)).collect();
        let mut folded = Count::default();
        for (label, amount) in &count.labels {
            let kept = |word| {
                if repeated.contains(word) || !str::starts_with(word, is_in_word) {
                    word
                } else {
                    "*"
                }
            };
            let label = match sql_text::holds_sql(label) {
                true => label.clone(),
                false => words(label).map(kept).join(""),
            };
            folded.add(Some(&label), *amount);
        }
        count.labels = folded.labels;
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// The words of `text`, and each character between them.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let length = text.find(|c| !is_in_word(c)).unwrap_or(text.len()).max(first.len_utf8());
        let word;
        (word, text) = text.split_at(length);
        Some(word)
    })
}

/// Replaces well-known generated names with `*`. One that `setup` made is the same in both repeats.
pub(super) fn fold_known(label: &str) -> String {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x-u)
              (?<process> /proc/ | /task/ | /proc/self/fd/ | /dev/pts/ ) [0-9]+ \b
            # The ports that the system hands out start at 32768.
            | (?<host> (?: 127\.0\.0\.1\]? | \[::1\] | localhost ) : ) (?: 3[2-9] | [4-6][0-9] ) [0-9]{3} \b
            # Python's tempfile, mktemp, and Rust's tempfile.
            | (?<folder> / ) (?: tmp[a-z0-9_]{8} | tmp\.[A-Za-z0-9]{10} | \.tmp[A-Za-z0-9]{6} ) \b
            | [0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}";
        Regex::new(pattern).expect("a valid pattern")
    });
    GENERATED.replace_all(label, "${process}${host}${folder}*").into()
}
