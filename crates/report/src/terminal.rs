//! Results for a terminal of 100 columns. Colour follows the terminal and `NO_COLOR`.

use std::fmt::Write;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};
use console::{StyledObject, measure_text_width, style};
use evidence_model::Audience;
use evidence_model::words::{name_of, plural};
use evidence_model::{GateResult, GateStatus, LaneResult, Status};
use itertools::Itertools;

use crate::plain::plain;
use crate::text_table::{TextColumn, TextTable};
use crate::verdict;

pub const WIDTH: usize = 100;
/// Lines shown for one gate, and errors for one lane. The result holds more.
const MOST_LINES: usize = 24;
const MOST_ERRORS: usize = 5;

/// Text broken at spaces to fit the width, with every line indented.
pub fn paragraph(text: &str, indent: usize) -> String {
    let mut lines = String::new();
    for line in text.lines().map(plain) {
        let own_indent = (line.len() - line.trim_start().len()).min(20);
        let options = textwrap::Options::new(WIDTH - indent - own_indent).subsequent_indent("  ");
        for part in textwrap::wrap(
            line.trim_start(),
            options.word_splitter(textwrap::WordSplitter::NoHyphenation),
        ) {
            let _ = writeln!(lines, "{:1$}{part}", "", indent + own_indent);
        }
    }
    lines
}

pub fn table(table: &TextTable) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    let widest = |column: &TextColumn| {
        column.cells.iter().map(|it| measure_text_width(it)).max().unwrap_or(0) + 2
    };
    let header_width: usize =
        table.columns.iter().map(|it| widest(it).max(it.header.len() + 2)).sum();
    let header = |column: &TextColumn| {
        let is_tight = header_width > WIDTH && !column.header.contains(' ');
        plain(&column.header).replacen('.', if is_tight { ".\n" } else { "." }, 1)
    };
    grid.set_width(WIDTH as u16).set_header(table.columns.iter().map(header));
    grid.add_rows(table.rows().map(|row| row.map(|(_, cell)| plain(cell)).collect_vec()));
    // Headers and names wrap before a figure does, as long as the figures leave them room.
    let needed = |column: &TextColumn| {
        let header = column.header.split([' ', '.']).map(|part| part.len() + 3).max().unwrap_or(0);
        header.max(if column.is_figure { widest(column) } else { widest(column).min(22) })
    };
    let has_room = table.columns.iter().map(needed).sum::<usize>() <= WIDTH;
    for (shown, column) in grid.column_iter_mut().zip(&table.columns) {
        shown.set_padding((2, 0));
        shown.set_cell_alignment(if column.is_figure {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
        if has_room {
            shown.set_constraint(ColumnConstraint::LowerBoundary(comfy_table::Width::Fixed(
                needed(column) as u16,
            )));
        }
    }
    let title = if table.name.is_empty() {
        String::new()
    } else {
        format!("{}\n", style(plain(&table.name)).bold())
    };
    let notes = table.notes.iter().map(|note| paragraph(note, 2)).join("");
    format!("{title}{}\n{}", grid.trim_fmt(), dimmed(&notes))
}

fn dimmed(lines: &str) -> String {
    lines.lines().map(|line| format!("{}\n", style(line).dim())).collect()
}

/// The lane's heading, `shown` tables, gates, errors and warnings.
pub fn lane(result: &LaneResult, shown: &[TextTable]) -> String {
    let mut text = format!("{}\n", style(plain(&result.record.lane)).bold().underlined());
    text += &paragraph(&result.rules.about, 0);
    text.extend(shown.iter().map(|each| format!("\n{}", table(each))));
    text + &judgement(result)
}

/// Gates, errors and warnings.
pub fn judgement(result: &LaneResult) -> String {
    gates(&result.verdicts.gates) + &errors_and_notes(result)
}

pub(crate) fn gates(gates: &[GateResult]) -> String {
    let mut text = String::new();
    if !gates.is_empty() {
        let _ = write!(text, "\n{}\n", style("gates").bold());
    }
    for gate in gates {
        let word = format!("{:7}", name_of(&gate.status));
        let title = if gate.name == gate.rule {
            gate.name.clone()
        } else {
            format!("{}: {}", gate.name, gate.rule)
        };
        let indent = word.len() + 3;
        let _ = write!(
            text,
            "  {} {}",
            tint(word, gate.status),
            paragraph(&title, indent).trim_start()
        );
        let mut lines = verdict::finding_lines(gate, Audience::Terminal);
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES);
            lines.push("and more, which --json shows".into());
        }
        text.extend(lines.iter().map(|line| paragraph(line, 12)));
    }
    text
}

fn errors_and_notes(result: &LaneResult) -> String {
    let mut text = String::new();
    let errors = verdict::errors(result, Audience::Terminal);
    for (cells, error) in errors.iter().take(MOST_ERRORS) {
        let _ = write!(
            text,
            "\n{} {}{}",
            style("error").red().bold(),
            paragraph(cells, 6).trim_start(),
            paragraph(error, 2)
        );
    }
    if errors.len() > MOST_ERRORS {
        let _ = writeln!(
            text,
            "and {}, which --json shows",
            plural(errors.len() - MOST_ERRORS, "more error")
        );
    }
    let warnings = result
        .verdicts
        .warnings
        .iter()
        .map(|it| paragraph(&format!("note: {}", it.message.to(Audience::Terminal)), 0))
        .join("");
    if warnings.is_empty() { text } else { format!("{text}\n{}", dimmed(&warnings)) }
}

fn tint(word: String, status: GateStatus) -> StyledObject<String> {
    match status {
        GateStatus::Pass => style(word).green(),
        GateStatus::Fail | GateStatus::Error => style(word).red().bold(),
        GateStatus::Inconclusive => style(word).yellow(),
        GateStatus::Skipped => style(word).dim(),
    }
}

/// The last line of a command that judges.
pub fn last_line(status: Status, is_inconclusive: bool, summary: &str) -> String {
    let word = verdict::word(status, is_inconclusive);
    let room = WIDTH - word.len() - 2;
    let word = match status {
        Status::Pass if is_inconclusive => style(word).yellow().bold(),
        Status::Pass => style(word).green().bold(),
        _ => style(word).red().bold(),
    };
    format!("{word}: {}\n", console::truncate_str(&plain(summary), room, "…"))
}
