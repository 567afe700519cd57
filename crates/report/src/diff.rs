//! A lane before and after a change, for a terminal, a pull request or a page.

use evidence_model::metric::Figure;
use evidence_model::rules::Contrast;
use evidence_model::words::{self, name_of, plural};
use evidence_model::{Audience, CellDiff, Change, LaneDiff, Provenance, Ratio, Times};
use itertools::Itertools;
use maud::{Markup, html};

use crate::repeats::worth_giving;
use crate::tables::Scale;
use crate::text_table::{TextColumn, TextTable};
use crate::{html_parts, markdown, ratio_text, terminal, verdict};

/// Such as `1 regressed, 7 unchanged, 1 gate failed`.
pub fn tally<'a>(diffs: impl IntoIterator<Item = &'a LaneDiff> + Clone) -> String {
    let cells = diffs.clone().into_iter().flat_map(|diff| &diff.comparisons);
    let changes = cells.map(|cell| cell.change).sorted().dedup_with_count();
    let gates = diffs.into_iter().flat_map(|diff| &diff.gates).map(|gate| gate.status);
    let gates = gates.sorted().rev().dedup_with_count();
    let gates = gates
        .map(|(count, status)| format!("{} {}", plural(count, "gate"), verdict::outcome(status)));
    changes.map(|(cells, change)| format!("{cells} {}", name_of(&change))).chain(gates).join(", ")
}

fn method(diff: &LaneDiff) -> String {
    let side =
        |it: &Provenance| it.commit.as_ref().map_or(it.date.clone(), |commit| commit.describe());
    let margin = words::either_way(diff.margin);
    let times = match diff.times {
        Times::Paired => format!("Times are paired; a change within {margin} counts as none."),
        Times::Unpaired => format!(
            "Times are unpaired, so the machine may have drifted; a change within {margin} counts as none."
        ),
        Times::NotTaken => "Both sides were counted, and no times were taken.".into(),
        Times::NotComparable => {
            "Times, instructions and memory are not comparable: the results come from different hosts.".into()
        }
    };
    let has_similar = diff.comparisons.iter().any(|cell| cell.change == Change::Similar);
    let similar = diff
        .rule_out
        .filter(|_| has_similar)
        .map(|size| format!(" Similar means that a slowdown of {} is ruled out.", percent(size)));
    format!("{} → {}. {times}{}", side(&diff.old), side(&diff.new), similar.unwrap_or_default())
}

fn percent(share: f64) -> String {
    format!("{}%", words::exact((share * 1000.0).round() / 10.0))
}

/// What could not be ruled out and what to try, if any cell is inconclusive.
fn doubt(diff: &LaneDiff) -> Option<String> {
    let open = diff.comparisons.iter().filter(|cell| cell.change == Change::Inconclusive);
    let worst_case = |cell: &CellDiff| {
        let open = cell.time.as_ref().and_then(|time| time.open.as_ref());
        open.map_or(f64::INFINITY, |open| open.ci[1])
    };
    let worst = open.max_by(|a, b| worst_case(a).total_cmp(&worst_case(b)))?;
    if diff.times == Times::NotTaken {
        let advice = "Add --instructions, or leave out --counts";
        return Some(format!(
            "Nothing was counted for {}, so it may be slower. {advice}.",
            worst.name()
        ));
    }
    let size = match worst_case(worst) {
        most @ ..10.0 => format!("of up to {}", percent((most * 100.0).ceil() / 100.0 - 1.0)),
        _ => "of any size".into(),
    };
    let advice = match diff.times {
        Times::Paired => {
            "Give it longer with --budget, leave out --runs, select fewer cells, use a quieter machine, or gate a counter"
        }
        _ => "Save more runs, or compare the revisions themselves, which pairs their runs",
    };
    Some(format!("A slowdown {size} could not be ruled out for {}. {advice}.", worst.name()))
}

fn table(cells: &[&CellDiff]) -> TextTable {
    let scale = Scale::of(Figure::P50.into(), cells.iter().flat_map(|cell| cell.p50_ns).flatten());
    let timed = |header, figure: &dyn Fn(&Ratio) -> Option<String>| {
        TextColumn::figures(header, cells.iter().map(|cell| cell.time.as_ref().and_then(figure)))
    };
    let p50 = |cell: &&CellDiff| {
        Some(format!("{} → {}", scale.number(cell.p50_ns[0]?), scale.show(cell.p50_ns[1]?)))
    };
    let mut table = TextTable::default();
    table.columns.push(TextColumn::text("cell", cells.iter().map(|cell| cell.name())));
    table.columns.push(TextColumn::text("result", cells.iter().map(|cell| name_of(&cell.change))));
    table.add_measured([
        TextColumn::figures("p50", cells.iter().map(p50)),
        timed("change", &|ratio| ratio_text::contrast(Contrast::Change, ratio)),
        timed("interval", &|ratio| ratio_text::contrast(Contrast::Interval, ratio)),
        TextColumn { is_figure: false, ..timed("time", &|ratio| Some(ratio_text::verdict(ratio))) },
    ]);
    table
}

/// What happened to answers, counters, functions and memory, as indented lines. One error often befalls many cells.
fn details(cells: &[&CellDiff], audience: Audience) -> String {
    let changes = cells.iter().flat_map(|cell| &cell.counters);
    let mut is_given = worth_giving(changes.map(|change| &change.labels)).into_iter();
    let mut lines = |cell: &CellDiff| {
        let counters = cell.counters.iter().flat_map(|change| {
            let is_given = is_given.next() == Some(true);
            let labels = change.labels.iter().filter(move |_| is_given);
            [change.describe()].into_iter().chain(labels.map(|label| format!("  {label}")))
        });
        cell.problem
            .iter()
            .flat_map(|it| it.to(audience).lines().map(String::from))
            .chain(counters)
            .chain(cell.slower_in.iter().cloned())
            .chain(cell.peak_bytes.map(|peaks| {
                let [old, new] = peaks.map(|bytes| words::bytes(bytes as f64));
                format!("{} went from {old} to {new}", Figure::PeakMemory.name())
            }))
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
    let table = TextTable { name: diff.lane.clone(), notes: vec![method(diff)], ..table(&cells) };
    let details = terminal::paragraph(&details(&cells, Audience::Terminal), 0);
    let doubt = doubt(diff).map(|text| terminal::paragraph(&text, 0)).unwrap_or_default();
    let findings = details + &doubt + &terminal::gates(&diff.gates);
    format!(
        "{}\n{}{}",
        terminal::table(&table),
        findings.trim_start_matches('\n'),
        if findings.is_empty() { "" } else { "\n" }
    )
}

/// A section of the HTML page.
pub(crate) fn for_page(diff: &LaneDiff) -> Markup {
    let cells = diff.comparisons.iter().collect_vec();
    let details = details(&cells, Audience::File);
    html! {
        h2 { (diff.lane) }
        p.faint { (method(diff)) }
        @if !diff.gates.is_empty() { (html_parts::gate_list(diff.gates.iter().collect())) }
        (html_parts::table(&table(&cells)))
        @if !details.is_empty() { .card { .gate { pre { (details) } } } }
        @if let Some(doubt) = doubt(diff) { p { (doubt) } }
    }
}

/// Every cell in one table with its caption, for a document.
pub fn for_document(diff: &LaneDiff) -> String {
    let cells = diff.comparisons.iter().collect_vec();
    let day = diff.new.date.split('T').next().unwrap_or_default();
    let caption = [&diff.new.host.describe(), day, &method(diff)].join(" · ");
    format!("{}\n<sub>{}</sub>\n", markdown::table(&table(&cells)), markdown::escape(&caption))
}

/// Regressions first, and cells in which nothing was found folded away.
pub fn for_pull_request(diff: &LaneDiff) -> String {
    let is_quiet = |cell: &&CellDiff| {
        matches!(cell.change, Change::Unchanged | Change::Similar)
            && cell.counters.is_empty()
            && cell.peak_bytes.is_none()
            && !cell.answer_changed
    };
    let (quiet, notable): (Vec<_>, Vec<_>) = diff.comparisons.iter().partition(is_quiet);
    let mut parts = vec![format!(
        "### {}: {} ({})\n",
        markdown::escape(&diff.lane),
        verdict::word(diff.status, diff.inconclusive),
        tally([diff])
    )];
    if !notable.is_empty() {
        parts.push(markdown::table(&table(&notable)));
        parts.extend(
            Some(details(&notable, Audience::File))
                .filter(|text| !text.is_empty())
                .map(|text| markdown::fenced(&text)),
        );
    }
    parts.extend(doubt(diff).map(|text| markdown::escape(&text) + "\n"));
    if !diff.gates.is_empty() {
        parts.push(markdown::findings(&diff.gates).trim_start().into());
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
