//! Finds SQL in a label that a program chose freely.

use std::sync::LazyLock;

use regex::Regex;

use super::label::label;
use super::statement::Statement;

/// A verb alone is not enough, since `update user 3 times` is a sentence.
static SQL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xsi-u)
        \b(?: select [\s*] (?u:.*) \bfrom [\s"`\[(]
            | (?:select|values) \s* (?: ['"($@] | [\w.]+ \s* [('] | [0-9.]+ \s* (?:$|[,;]) )
            | (?:insert|replace|merge) \s+ (?:\w+ \s+){0,2} into \b
            | update \s (?u:.*) \b set \s (?u:.*) =
            | delete \s+ from \b
            | with \s (?u:.*) \b as \s* \(
            | (?:create|alter|drop) \s+ (?:\w+ \s+){0,3}
              (?: (?:table|index|view|trigger|function|database) \s
                | (?:user|role|login) \s (?u:.*) (?:password|identified) )
            | (?:call|exec|execute) \s+ [\w.]+ \s* [('"@]
            | set \s+ (?:\w+ \s+)? [\w.@]+ \s* (?: = | to \s+ ' )
            | pragma \s+ [\w.]+ \s* [=(]
            | (?:attach|copy|grant|notify) \s (?u:.*) (?: '(?u:.*)' | identified )
            | (?:release \s+ | rollback \s+ to \s+)? savepoint \s
            | where \s+ [\w."`]+ \s* (?: [=<>] | in \s* \( | like \s )
            | [\w.]+ \s* (?: = | \s like \s ) \s* '
            | (?-i: SELECT | INSERT | DECLARE | PREPARE | DEALLOCATE ) \s )"#;
    Regex::new(pattern).expect("a valid pattern")
});

pub(crate) fn holds_sql(text: &str) -> bool {
    SQL.is_match(text)
}

/// The text with its SQL labelled. A short prefix such as `replica 2: ` stays.
pub(crate) fn without_sql_values(text: &str) -> String {
    const VERBS: &[&str] = &[
        "SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "CREATE", "ALTER", "EXPLAIN", "BEGIN", "(",
    ];
    let Some(found) = SQL.find(text) else { return text.into() };
    let (prefix, sql) = text.split_at(found.start());
    let opens_as_sql = Statement::read(text).tokens.first().is_none_or(|first| {
        first.is_any(VERBS) || !text[..first.start].trim().is_empty() || prefix.starts_with('#')
    });
    let is_plain = |c: char| c.is_alphanumeric() || " _.:[]".contains(c);
    if opens_as_sql {
        label(text)
    } else if prefix.chars().all(is_plain) && prefix.split_whitespace().count() <= 3 {
        format!("{prefix}{}", label(sql))
    } else {
        // The prefix may have opened a quote, so no later quote can be trusted.
        format!("… {}", label(sql.split(['\'', '"', '$']).next().unwrap_or_default()))
    }
}
