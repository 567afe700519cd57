//! A lane before and after a change, for a terminal and for a pull request.

use evidence_analysis::diff::{CellDiff, Change, LaneDiff, Times};
use evidence_analysis::metric::Metric;
use evidence_analysis::words::{self, name_of, plural};
use evidence_analysis::{Provenance, Ratio};
use itertools::Itertools;

use crate::tables::{Column, Scale, Table, compared};
use crate::{markdown, terminal, verdict};

/// Such as `1 regressed, 7 unchanged`.
pub fn tally<'a>(diffs: impl IntoIterator<Item = &'a LaneDiff>) -> String {
    let changes =
        diffs.into_iter().flat_map(|diff| &diff.comparisons).map(|cell| cell.change).sorted();
    changes
        .dedup_with_count()
        .map(|(cells, change)| format!("{cells} {}", name_of(&change)))
        .join(", ")
}

/// The verdict, with how large a change an inconclusive one could have seen.
pub fn verdict_of(ratio: &Ratio) -> String {
    match ratio.detectable {
        Some(change) => {
            format!("inconclusive, could see {}", words::change(1.0 + change).replace('+', "±"))
        }
        None if ratio.ci.is_none() => "inconclusive from one run".into(),
        None => name_of(&ratio.verdict),
    }
}

fn method(diff: &LaneDiff) -> String {
    let side =
        |it: &Provenance| it.commit.as_ref().map_or(it.date.clone(), |commit| commit.describe());
    let margin = words::change(1.0 + diff.margin).replace('+', "±");
    let times = match diff.times {
        Times::Paired => format!("Times are paired; a change within {margin} counts as none."),
        Times::Unpaired => format!(
            "Times are unpaired, so the machine may have drifted; a change within {margin} counts as none."
        ),
        Times::NotComparable => {
            "Times are not comparable: the results come from different hosts.".into()
        }
    };
    format!("{} → {}. {times}", side(&diff.old), side(&diff.new))
}

fn table(cells: &[&CellDiff]) -> Table {
    let scale = Scale::of(Metric::P50, cells.iter().flat_map(|cell| cell.p50_ns).flatten());
    let timed = |header, figure: &dyn Fn(&Ratio) -> Option<String>| {
        Column::figures(header, cells.iter().map(|cell| cell.time.as_ref().and_then(figure)))
    };
    let p50 = |cell: &&CellDiff| {
        Some(format!("{} → {}", scale.number(cell.p50_ns[0]?), scale.show(cell.p50_ns[1]?)))
    };
    let mut table = Table::default();
    table.columns.push(Column::text("cell", cells.iter().map(|cell| cell.name())));
    table.columns.push(Column::text("result", cells.iter().map(|cell| name_of(&cell.change))));
    table.add_measured([
        Column::figures("p50", cells.iter().map(p50)),
        timed("change", &|ratio| compared("change", ratio)),
        timed("interval", &|ratio| compared("interval", ratio)),
        Column { is_figure: false, ..timed("time", &|ratio| Some(verdict_of(ratio))) },
    ]);
    table
}

/// What happened to answers and counters, as indented lines. One error often befalls many cells.
fn details(cells: &[&CellDiff]) -> String {
    let lines = |cell: &CellDiff| {
        let counters = cell.counters.iter().flat_map(|change| {
            [change.describe()]
                .into_iter()
                .chain(change.labels.iter().map(|label| format!("  {label}")))
        });
        cell.problem
            .iter()
            .flat_map(|it| it.lines().map(String::from))
            .chain(counters)
            .map(|line| format!("  {line}\n"))
            .join("")
    };
    let told =
        cells.iter().map(|cell| (lines(cell), cell.name())).filter(|(lines, _)| !lines.is_empty());
    let groups = told.chunk_by(|(lines, _)| lines.clone());
    groups
        .into_iter()
        .map(|(lines, group)| format!("{}\n{lines}", words::some_of(group.map(|it| it.1), 3)))
        .join("")
}

pub fn for_terminal(diff: &LaneDiff) -> String {
    let cells = diff.comparisons.iter().collect_vec();
    let table = Table { name: diff.lane.clone(), notes: vec![method(diff)], ..table(&cells) };
    let details = terminal::paragraph(&details(&cells), 0);
    format!("{}\n{details}{}", terminal::table(&table), if details.is_empty() { "" } else { "\n" })
}

/// Regressions first, and cells in which nothing was found folded away.
pub fn for_pull_request(diff: &LaneDiff) -> String {
    let is_quiet = |cell: &&CellDiff| {
        matches!(cell.change, Change::Unchanged | Change::Inconclusive)
            && cell.counters.is_empty()
            && !cell.answer_changed
    };
    let (quiet, notable): (Vec<_>, Vec<_>) = diff.comparisons.iter().partition(is_quiet);
    let mut parts = vec![format!(
        "### {}: {} ({})\n",
        markdown::escape(&diff.lane),
        verdict::word(diff.status),
        tally([diff])
    )];
    if !notable.is_empty() {
        parts.push(markdown::table(&table(&notable)));
        parts.extend(
            Some(details(&notable))
                .filter(|text| !text.is_empty())
                .map(|text| markdown::fenced(&text)),
        );
    }
    if !quiet.is_empty() {
        let (summary, rows) = (plural(quiet.len(), "cell"), markdown::table(&table(&quiet)));
        parts.push(format!(
            "<details><summary>{summary} with no change found</summary>\n\n{rows}\n</details>\n"
        ));
    }
    parts.push(format!("<sub>{}</sub>\n", markdown::escape(&method(diff))));
    parts.join("\n")
}
