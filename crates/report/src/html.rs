//! One self-contained page: no script, and nothing fetched.

use evidence_model::Audience;
use evidence_model::words::{self, name_of};
use evidence_model::{GateStatus, LaneDiff, LaneResult, Status, grid};
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::html_parts::{gate_list, table};
use crate::{diff, plot, tables, verdict};

/// Charts of one kind for one lane. The tables hold every cell.
const MOST_CHARTS: usize = 24;

/// One lane's part of the page.
struct Section<'a> {
    lane: &'a str,
    about: &'a str,
    status: Status,
    is_inconclusive: bool,
    body: Markup,
}

pub fn page(results: &[LaneResult], comparisons: &[LaneDiff]) -> String {
    let of_results = results.iter().map(|result| Section {
        lane: &result.record.lane,
        about: &result.rules.about,
        status: result.verdicts.status,
        is_inconclusive: result.verdicts.is_inconclusive,
        body: lane(result),
    });
    let of_comparisons = comparisons.iter().map(|compared| Section {
        lane: &compared.lane,
        about: "",
        status: compared.status,
        is_inconclusive: compared.inconclusive,
        body: diff::for_page(compared),
    });
    let sections = of_results.chain(of_comparisons).collect_vec();
    let status = sections.iter().map(|it| it.status).max().unwrap_or_default();
    let word = verdict::word(status, sections.iter().any(|it| it.is_inconclusive));
    let tallies = [
        (!results.is_empty()).then(|| verdict::tally(results)),
        (!comparisons.is_empty()).then(|| diff::tally(comparisons)),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (word) ": " (words::some_of(sections.iter().map(|it| it.lane), 3)) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(plot::STYLE)) }
            }
            body {
                header class=(name_of(&status)) {
                    h1 { b { (word) } " " (tallies.iter().flatten().join(", ")) }
                    ul { @for (number, section) in sections.iter().enumerate() {
                        li class=(name_of(&section.status)) {
                            b { (verdict::word(section.status, section.is_inconclusive).to_lowercase()) } " " a href={ "#lane-" (number) } { (section.lane) }
                            " " span.faint { (section.about) }
                        }
                    } }
                }
                @for (number, section) in sections.iter().enumerate() { section id={ "lane-" (number) } { (section.body) } }
            }
        }
    };
    page.into_string() + "\n"
}

fn lane(result: &LaneResult) -> Markup {
    let (passed, notable): (Vec<_>, Vec<_>) =
        result.verdicts.gates.iter().partition(|it| it.status <= GateStatus::Pass);
    let points = grid::points(&result.record.cells)
        .into_iter()
        .map(|point| point.into_iter().map(|it| &result.record.cells[it]).collect_vec());
    let timed =
        points.filter(|cells| cells.iter().any(|cell| cell.time_ns.is_some())).collect_vec();
    let compared = result
        .verdicts
        .comparisons
        .iter()
        .chunk_by(|it| &it.params)
        .into_iter()
        .map(|it| it.1.collect_vec())
        .collect_vec();
    html! {
        h2 { (result.record.lane) }
        p.faint { (verdict::caption(result)) }
        @if !notable.is_empty() { (gate_list(notable)) }
        @for (cells, error) in verdict::errors(result, Audience::File) { .card { .gate.error { b { "error" } span { (cells) } pre { (error) } } } }
        @if !passed.is_empty() {
            details open[passed.len() <= 6] { summary { "Gates that passed or were skipped (" (passed.len()) ")" } (gate_list(passed)) }
        }
        (charts("Growth", "", &plot::curves(result, None), |curve| curve.draw(false)))
        @for each in tables::all(result) { h3 { (each.name) } (table(&each)) }
        (charts("Time ratios", "From paired runs, with 95% intervals. Left of the mark is faster.", &compared, |it| plot::ratios(result, it)))
        (charts("Latency distributions", "Every sample, on a log scale for each variant. Marks are p50 and p95.", &timed, |it| plot::distributions(result, it)))
        (counters(result))
        @if !result.verdicts.warnings.is_empty() {
            h3 { "Notes" }
            ul { @for warning in &result.verdicts.warnings { li { (warning.message) } } }
        }
        h3 { "Provenance" }
        (provenance(result))
    }
}

fn charts<T>(heading: &str, help: &str, items: &[T], draw: impl Fn(&T) -> Markup) -> Markup {
    html! { @if !items.is_empty() {
        h3 { (heading) " " span.faint { (help) } }
        .charts { @for item in items.iter().take(MOST_CHARTS) { (draw(item)) } }
        @if items.len() > MOST_CHARTS { p.faint { "These are the first " (MOST_CHARTS) " of " (items.len()) "." } }
    } }
}

fn counters(result: &LaneResult) -> Markup {
    let profiles = result
        .record
        .cells
        .iter()
        .map(|cell| (cell.name(), verdict::profile(cell, 5)))
        .filter(|it| !it.1.is_empty());
    html! { @if let Some(all) = tables::counters(result) {
        h3 { "Counters" }
        (table(&all))
        details {
            summary { "What lies behind each count" }
            .card { @for (cell, lines) in profiles.take(10 * MOST_CHARTS) { .gate { pre { (cell) "\n" (lines) } } } }
        }
    } }
}

fn provenance(result: &LaneResult) -> Markup {
    let origin = &result.record.provenance;
    let selection = result
        .record
        .selection
        .axes
        .iter()
        .map(|(axis, values)| format!("{axis}={}", values.iter().format(",")));
    let selection = result.record.selection.variants.iter().cloned().chain(selection).join(" ");
    let facts = [
        (
            "Host",
            format!(
                "{}, {}",
                origin.host.describe(),
                words::bytes(origin.host.memory_bytes as f64)
            ),
        ),
        ("Date", origin.date.clone()),
        ("Commit", origin.commit.as_ref().map_or("none".into(), |commit| commit.describe())),
        (
            "Built with",
            format!("evidence {}, rustc {}", origin.toolchain.evidence, origin.toolchain.rustc),
        ),
        ("Effort", format!("{}, seed {}", verdict::effort(result), origin.seed)),
        ("Selection", if selection.is_empty() { "the lane's own".into() } else { selection }),
        (
            "Answers",
            if result.verdicts.answers_differ() { "differ" } else { "no difference found" }.into(),
        ),
    ];
    html! { dl.card { @for (name, fact) in facts { dt { (name) } dd { (fact) } } } }
}
