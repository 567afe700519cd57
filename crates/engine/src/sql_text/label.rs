//! One label for all executions of a statement: no values, no comments, and lists collapsed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::lexer::{Kind, Token};
use super::statement::Statement;
use super::value_positions::may_be_values;

pub(crate) fn label(text: &str) -> String {
    let statement = Statement::read(text);
    let hidden = hidden_by_other_dialects(&statement);
    let (mut label, mut end, mut was_masked) = (String::with_capacity(text.len()), 0, false);
    for (token, is_value) in statement.tokens.iter().zip(may_be_values(&statement.tokens)) {
        let is_disputed = hidden.get(token.span()).is_some_and(|bytes| bytes.contains(&true));
        let is_masked = is_value || is_disputed || may_hide_a_value(token);
        // A run of masked tokens is one `?`, so that not even its length shows.
        if !(is_masked && was_masked) {
            label += if token.start > end { " " } else { "" };
            label += &if is_masked { "?".into() } else { without_generated_parts(token) };
        }
        (end, was_masked) = (token.span().end, is_masked);
    }
    collapse_lists(label.trim_matches([' ', ';']))
}

/// For each byte, whether another dialect reads it as part of a value or a comment.
fn hidden_by_other_dialects(statement: &Statement) -> Vec<bool> {
    let mut hidden = Vec::new();
    for reading in &statement.other_readings {
        hidden.resize(statement.text.len(), false);
        let (comments, code): (Vec<Token>, Vec<Token>) =
            reading.tokens.iter().partition(|token| token.kind == Kind::Comment);
        let values = code.iter().zip(may_be_values(&code)).filter(|(_, is_value)| *is_value);
        for token in values.map(|(token, _)| token).chain(&comments) {
            hidden[token.span()].fill(true);
        }
    }
    hidden
}

/// A quoted name that was never closed, or that holds a string, as DuckDB's `[a, 'b']` does.
fn may_hide_a_value(token: &Token) -> bool {
    if !matches!(token.kind, Kind::QuotedName | Kind::DoubleQuoted) {
        return false;
    }
    let closing = if token.text.starts_with('[') { "]" } else { &token.text[..1] };
    token.text[1..].strip_suffix(closing).is_none_or(|name| {
        name.matches('\'').count() > 1 || name.contains(['"', '\\', '\n', '=', ',', '@'])
    })
}

/// Turns `tmp_48213` and `import_9f3c2a1b` into `tmp_*` and `import_*`.
fn without_generated_parts<'a>(token: &Token<'a>) -> Cow<'a, str> {
    static GENERATED: LazyLock<Regex> =
        LazyLock::new(|| pattern("[0-9a-f]{8}(?:[-_]?[0-9a-f]{4,})*|[0-9]{5,}"));
    match token.text.bytes().filter(u8::is_ascii_digit).count() {
        0..3 => token.text.into(),
        _ => GENERATED.replace_all(token.text, "*"),
    }
}

fn collapse_lists(label: &str) -> String {
    static STEPS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        let value = r"\?(?:::[A-Za-z0-9_]+)?";
        let row = r"\(\?(?:, \.\.\.)?\)";
        [
            (pattern(r"([(,=<>\[] ?)-\?"), "$1?"),
            (pattern(&format!("{value}(?: ?, ?{value})+")), "?, ..."),
            (pattern(&format!(r"((?i-u:\bIN) ?\() ?{value} ?\)")), "$1?, ...)"),
            (pattern(&format!("({row})(?: ?, ?{row})+")), "$1"),
        ]
    });
    let mut label = label.to_string();
    for (list, collapsed) in &*STEPS {
        if let Cow::Owned(shorter) = list.replace_all(&label, *collapsed) {
            label = shorter;
        }
    }
    label
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}
