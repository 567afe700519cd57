//! Results as GitHub-flavoured markdown.

use std::fmt::Write;

use evidence_model::Audience;
use evidence_model::words::name_of;
use evidence_model::{GateResult, LaneResult};
use itertools::Itertools;

use crate::text_table::{TextColumn, TextTable};
use crate::{tables, verdict};

/// Text that renders as itself, on one line, in a table or a paragraph.
pub fn escape(text: &str) -> String {
    let characters = text.trim().chars().collect_vec();
    let mut escaped = String::new();
    for (at, &c) in characters.iter().enumerate() {
        let (before, after) = (&characters[..at], characters.get(at + 1).copied());
        let in_word = before.last().is_some_and(|it| it.is_alphanumeric())
            && after.is_some_and(char::is_alphanumeric);
        let is_markup = match c {
            '\\' | '|' | '*' | '`' | '[' | ']' | '#' | '~' | '$' | '@' => true,
            '_' => !in_word,
            // These would start a link, or at the start of a line a list or a heading's rule.
            ':' => after == Some('/'),
            '.' if before.ends_with(&['w'; 3]) => true,
            '.' | ')' => {
                matches!(after, None | Some(' '))
                    && at > 0
                    && before.iter().all(char::is_ascii_digit)
            }
            '-' | '+' | '=' => at == 0 && after.is_none_or(|next| !next.is_ascii_digit()),
            _ => false,
        };
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            _ if c.is_control() => escaped.push(' '),
            _ if is_markup => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn table(table: &TextTable) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(table.columns.iter().map(|column| escape(&column.header)).collect());
    text += &line(
        table.columns.iter().map(|it| if it.is_figure { "---:" } else { "---" }.into()).collect(),
    );
    text.extend(table.rows().map(|row| line(row.map(|(_, cell)| escape(cell)).collect())));
    if !table.notes.is_empty() {
        let _ = write!(text, "\n{}\n", table.notes.iter().map(|note| escape(note)).join("\\\n"));
    }
    text
}

/// A block that shows `text` as it is, whatever it holds.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.lines().map(crate::plain::plain).join("\n"))
}

pub fn caption(result: &LaneResult) -> String {
    format!("<sub>{}</sub>\n", escape(&verdict::caption(result)))
}

/// What each gate found, each in a block that starts with an empty line.
pub(crate) fn findings(gates: &[GateResult]) -> String {
    let blocks = gates.iter().filter(|gate| !gate.findings.is_empty()).map(|gate| {
        let lines = fenced(&verdict::finding_lines(gate, Audience::File).join("\n"));
        format!("\n**{}**: {}\n\n{lines}", name_of(&gate.status), escape(&gate.name))
    });
    blocks.collect()
}

/// The whole result: verdict, gates, tables and warnings.
pub fn report(result: &LaneResult) -> String {
    let mut text = format!("## {}: {}\n\n", escape(&result.record.lane), verdict::word_for(result));
    if !result.rules.about.is_empty() {
        let _ = write!(text, "{}\n\n", escape(&result.rules.about));
    }
    text += &caption(result);
    let gates = &result.verdicts.gates;
    if !gates.is_empty() {
        let columns = vec![
            TextColumn::text("gate", gates.iter().map(|gate| gate.name.clone())),
            TextColumn::text("status", gates.iter().map(|gate| name_of(&gate.status))),
            TextColumn::text("rule", gates.iter().map(|gate| gate.rule.clone())),
        ];
        let _ = write!(text, "\n{}", table(&TextTable { columns, ..TextTable::default() }));
    }
    text += &findings(gates);
    for (cells, error) in verdict::errors(result, Audience::File) {
        let _ = write!(text, "\n**error**: {}\n\n{}", escape(&cells), fenced(error));
    }
    for each in tables::all(result) {
        let _ = write!(text, "\n### {}\n\n{}", escape(&each.name), table(&each));
    }
    if !result.verdicts.warnings.is_empty() {
        text += "\n### Notes\n\n";
        text.extend(
            result
                .verdicts
                .warnings
                .iter()
                .map(|warning| format!("- {}\n", escape(&warning.message))),
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn escaped_text_renders_as_itself(text in "[!-/:-@\\[-`{-~a1 é]{1,8}") {
            let (escaped, mut shown) = (super::escape(&text), String::new());
            let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
            for event in Parser::new_ext(&escaped, options) {
                match event {
                    Event::Text(part) => shown += &part,
                    other => prop_assert!(matches!(other, Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph)), "{other:?}"),
                }
            }
            prop_assert_eq!(shown, text.trim());
        }
    }
}
