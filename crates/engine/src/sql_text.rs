//! One label for all executions of a statement: no literals, no comments, and lists collapsed.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Unclosed quotes and comments run to the end, so that a cut-off literal cannot leak.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xs)^(?:
          (?<gap>    \s+ | --[^\n]* | /\*.*?(?:\*/|$) )
        | (?<dollar> \$(?:[A-Za-z_][A-Za-z0-9_]*)?\$ )
        | (?<value>  [Ee]'(?:[^'\\]|\\.?|'')*'? | (?:[XxBbNn]|[Uu]&)?'(?:[^']|'')*'?
                   | 0[Xx][0-9A-Fa-f_]+ | (?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[Ee][+-]?[0-9]+)?
                   | \?[0-9]* | \$[0-9]+ )
        | "[^"]*"? | `[^`]*`? | (?:[A-Za-z_]|[^\x00-\x7F])(?:[A-Za-z0-9_$]|[^\x00-\x7F])* | .
    )"#;
    Regex::new(pattern).expect("a valid pattern")
});

static NEGATIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([(,=<>\[] ?)-\?"));
static LIST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\?(?:::[a-z0-9_]+)?(?: ?, ?\?(?:::[a-z0-9_]+)?)+"));
static SHORT_LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\b(IN ?\() ?\? ?\)"));
static ROWS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\(\?(?:, \.\.\.)?\))(?: ?, ?\(\?(?:, \.\.\.)?\))+"));

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

pub(crate) fn normalise(statement: &str) -> String {
    let (mut shape, mut rest) = (String::new(), statement);
    while let Some(token) = TOKEN.captures(rest) {
        let text = token.get_match().as_str();
        rest = &rest[text.len()..];
        if token.name("gap").is_some() {
            shape += if shape.ends_with(' ') { "" } else { " " };
        } else if token.name("dollar").is_some() {
            rest = rest.split_once(text).map_or("", |(_, after)| after);
            shape += "?";
        } else {
            shape += if token.name("value").is_some() { "?" } else { text };
        }
    }
    let shape = NEGATIVE.replace_all(shape.trim_matches([' ', ';']), "$1?");
    let shape = LIST.replace_all(&shape, "?, ...");
    let shape = SHORT_LIST.replace_all(&shape, "$1?, ...)");
    ROWS.replace_all(&shape, "$1").into_owned()
}

/// SQLite and MySQL read double quotes as a string where a value belongs. Elsewhere that is a name,
/// so this is only for what is stored, after any filter has matched.
pub(crate) fn without_quoted_values(shape: &str) -> String {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| {
        let list = r#"(?: ?,? ?\((?:"[^"]*"|[^()"])*\))+"#;
        pattern(&format!(r#"(?:[=<>]|(?i-u:\bLIKE)) ?(?:"[^"]*")+\.?|(?i-u:\bIN|\bVALUES){list}"#))
    });
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\.?(?:"[^"]*")+\.?"#));
    if !shape.contains('"') {
        return shape.into();
    }
    let masked = PLACES.replace_all(shape, |place: &Captures| {
        let is_subquery = place[0].to_ascii_uppercase().contains("(SELECT ");
        let mask = |quoted: &Captures| {
            let is_name = is_subquery || quoted[0].starts_with('.') || quoted[0].ends_with('.');
            if is_name { quoted[0].to_string() } else { "?".into() }
        };
        QUOTED.replace_all(&place[0], mask).into_owned()
    });
    normalise(&masked)
}

/// Whether a normalised statement contains `wanted`, whatever their case, spacing and quoting.
pub(crate) fn matcher(wanted: &str) -> impl Fn(&str) -> bool + use<> {
    let plain = |text: &str| text.to_lowercase().replace(['"', '`'], "");
    let wanted = plain(&normalise(wanted));
    move |statement| plain(statement).contains(&wanted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn removes_literals_and_collapses_lists() {
        for (statement, shape) in [
            (
                "SELECT * FROM t1\n WHERE a = 'it''s' AND b=-1.5e3;",
                "SELECT * FROM t1 WHERE a = ? AND b=?",
            ),
            (
                "select 1 where id in (1, 2,3) or x IN ($1)",
                "select ? where id in (?, ...) or x IN (?, ...)",
            ),
            ("INSERT INTO \"t 2\" VALUES (1,'a'), (2,'b')", "INSERT INTO \"t 2\" VALUES (?, ...)"),
            ("/* user=ann */ SELECT E'a\\'b' || $x$ it's $x$ -- key", "SELECT ? || ?"),
            ("SELECT x'00ff' || 'cut off", "SELECT ? || ?"),
        ] {
            assert_eq!(normalise(statement), shape);
        }
        assert!(matcher("from  items")("SELECT ? FROM \"items\""));
    }

    #[test]
    fn masks_double_quotes_only_where_a_value_belongs() {
        for (shape, stored) in [
            (
                r#"UPDATE "t" SET "a" = "x@y", "b" = "u"."b" WHERE "c" IN ("p", "q)") AND "d" LIKE "r""#,
                r#"UPDATE "t" SET "a" = ?, "b" = "u"."b" WHERE "c" IN (?, ...) AND "d" LIKE ?"#,
            ),
            (r#"INSERT INTO "t" ("a") VALUES ("x"), ("y")"#, r#"INSERT INTO "t" ("a") VALUES (?)"#),
        ] {
            assert_eq!(without_quoted_values(shape), stored);
        }
        let names = r#"SELECT "id" IN (?, ...), "key" FROM "t" WHERE "a" IN (SELECT "b" FROM "u")"#;
        assert_eq!(without_quoted_values(names), names);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_string_literal_survives(secret in "[ -~\n]{0,30}", noise in "\\PC{0,40}") {
            let statement = format!("SELECT a FROM t WHERE b = '{}' AND c", secret.replace('\'', "''"));
            prop_assert_eq!(normalise(&statement), "SELECT a FROM t WHERE b = ? AND c");
            let quoted_name = noise.contains(['"', '`']);
            prop_assert!(quoted_name || !normalise(&noise).contains('\''));
        }
    }
}
