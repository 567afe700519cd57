//! One label for all executions of a statement: no literals, no comments, and lists collapsed.

use std::sync::LazyLock;

use regex::Regex;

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
    let (mut shape, mut rest, mut in_list) = (String::new(), statement, false);
    while let Some(token) = TOKEN.captures(rest) {
        let text = token.get_match().as_str();
        rest = &rest[text.len()..];
        if token.name("gap").is_some() {
            shape += if shape.ends_with(' ') { "" } else { " " };
        } else if token.name("dollar").is_some() {
            rest = rest.split_once(text).map_or("", |(_, after)| after);
            shape += "?";
        } else {
            if token.name("value").is_none() && text.starts_with(char::is_alphabetic) {
                let is = |word: &str| text.eq_ignore_ascii_case(word);
                in_list = is("VALUES") || is("IN") || is("LIKE") || (in_list && is("NULL"));
            }
            // SQLite and MySQL read double quotes as a string where a value belongs.
            let is_string = text.starts_with('"')
                && !rest.starts_with('.')
                && !shape.ends_with('.')
                && (in_list || shape.trim_end().ends_with(['=', '<', '>']));
            shape += if is_string || token.name("value").is_some() { "?" } else { text };
        }
    }
    let shape = NEGATIVE.replace_all(shape.trim_matches([' ', ';']), "$1?");
    let shape = LIST.replace_all(&shape, "?, ...");
    let shape = SHORT_LIST.replace_all(&shape, "$1?, ...)");
    ROWS.replace_all(&shape, "$1").into_owned()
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
            (
                r#"UPDATE "t" SET "a" = "x@y", "b" = "u"."b" WHERE "c" IN ("p", "q") AND "d" LIKE "r""#,
                r#"UPDATE "t" SET "a" = ?, "b" = "u"."b" WHERE "c" IN (?, ...) AND "d" LIKE ?"#,
            ),
        ] {
            assert_eq!(normalise(statement), shape);
        }
        assert!(matcher("from  items")("SELECT ? FROM \"items\""));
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
