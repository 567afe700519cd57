//! Making an ORM's long statements readable. The text has already lost its values.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use similar::{DiffTag, TextDiff};

/// A shorter list is easy to read as it is.
const FEWEST_FOLDED: usize = 4;
/// Statements with less than this share of their words in common are simply different.
const LEAST_LIKENESS: f32 = 0.5;

static COLUMN_LIST: LazyLock<Regex> = LazyLock::new(|| {
    let column = r#"[A-Za-z0-9_.$"`\[\]]+(?: (?:AS|as) [A-Za-z0-9_"`]+)?"#;
    let pattern = format!(r"(?<first>{column})(?:, … \([0-9]+ columns\)|(?:, ?{column})+)");
    Regex::new(&pattern).expect("a valid pattern")
});

/// `SELECT a, b, c, d FROM t` is `SELECT a, … (4 columns) FROM t`.
pub fn fold_columns(statement: &str) -> String {
    let fold = |list: &Captures| match list[0].split(',').filter(|it| it.trim() != "...").count() {
        columns @ FEWEST_FOLDED.. => format!("{}, … ({columns} columns)", &list["first"]),
        _ => list[0].to_string(),
    };
    COLUMN_LIST.replace_all(statement, fold).into()
}

/// How alike two statements are from 0 to 1, and in words what sets `new` apart. None unless they
/// have most of their words in common.
pub(crate) fn difference(old: &str, new: &str) -> Option<(f32, String)> {
    let texts = [old, new].map(|text| COLUMN_LIST.replace_all(text, "…"));
    let [before, after] = texts.each_ref().map(|text| text.split(' ').collect_vec());
    let diff = TextDiff::from_slices(&before, &after);
    let changes = diff.ops().iter().filter(|it| it.tag() != DiffTag::Equal);
    let parts = changes
        .flat_map(|it| [("without", &before[it.old_range()]), ("with", &after[it.new_range()])]);
    let words = parts
        .filter(|it| !it.1.is_empty())
        .map(|(how, words)| format!("{how} `{}`", words.join(" ")))
        .join(", ");
    let words = if words.is_empty() { "with other columns".into() } else { words };
    (diff.ratio() >= LEAST_LIKENESS).then_some((diff.ratio(), words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_join_shows_however_many_columns_go_with_it() {
        let old = r#"SELECT "o"."id", "o"."a", "c"."id" AS x, "c"."b" FROM "o" JOIN "c" ON (x = y) ORDER BY a"#;
        let folded = fold_columns(old);
        assert!(folded.starts_with(r#"SELECT "o"."id", … (4 columns) FROM "o" JOIN"#), "{folded}");
        assert_eq!(fold_columns(&folded), folded);
        let new = r#"SELECT "o"."id", "o"."a" FROM "o" ORDER BY a"#;
        assert_eq!(difference(&folded, new).unwrap().1, r#"without `JOIN "c" ON (x = y)`"#);
        assert_eq!(difference(old, "DELETE FROM sessions WHERE expires < ?"), None);
    }
}
