//! Charts with a row for each cell: latency distributions, and ratios with their intervals.

use evidence_harness::Params;
use evidence_model::{Cell, Comparison, LaneResult, words};
use itertools::Itertools;
use maud::{Markup, html};

use super::frame::{WIDTH, colour, frame, shorten};
use super::scale::LogScale;

const LEFT: f64 = 14.0;
const RIGHT: f64 = WIDTH - 14.0;
const TOP: f64 = 30.0;
const ROW: f64 = 42.0;
const BINS: f64 = 70.0;

fn title(what: &str, params: &Params, result: &LaneResult) -> String {
    let axes = evidence_model::grid::selected_axes(&result.rules, &result.record.selection);
    let mut varying = params.clone();
    varying.retain(|axis, _| axes.get(axis).is_some_and(|values| values.len() > 1));
    if varying.is_empty() { what.into() } else { words::point(&varying) }
}

fn labels(top: f64, name: &str, figure: &str) -> Markup {
    html! {
        text.name x=(LEFT) y=(top + 12.0) { (shorten(name, 70usize.saturating_sub(figure.len()).max(20))) }
        text x=(RIGHT) y=(top + 12.0) text-anchor="end" { (figure) }
    }
}

/// Each variant's samples at one point, from its minimum to its maximum on a scale of its own.
pub(crate) fn distributions(result: &LaneResult, cells: &[&Cell]) -> Markup {
    const TALL_ROW: f64 = 58.0;
    let timed = cells.iter().filter_map(|cell| Some((cell, cell.time_ns.as_ref()?))).collect_vec();
    frame(
        &title("Latency", &cells[0].params, result),
        TOP + TALL_ROW * timed.len() as f64 + 4.0,
        false,
        html! {
            @for (row, (cell, time)) in timed.iter().enumerate() {
                @let (top, x) = (TOP + TALL_ROW * row as f64, LogScale::around([time.min, time.max], [LEFT, RIGHT]));
                @let (floor, width) = (top + 38.0, ((RIGHT - LEFT) / BINS).round());
                @let bins = cell.samples().map(|ns| (x.at(ns) / width) as usize).sorted_unstable().dedup_with_count().collect_vec();
                @let fullest = bins.iter().map(|(samples, _)| *samples).max().unwrap_or(1) as f64;
                @let bar = |(samples, bin): &(usize, usize)| {
                    let height = (21.0 * *samples as f64 / fullest).ceil().max(2.0);
                    format!("M{} {floor}v-{height}h{}v{height}z", *bin as f64 * width, width - 1.0)
                };
                (labels(top, &cell.variant, &format!("p50 {}, p95 {}", words::time(time.p50), words::time(time.p95))))
                line.grid x1=(LEFT) x2=(RIGHT) y1=(floor) y2=(floor) {}
                g class=(colour(result, &cell.variant)) { path.dot d=(bins.iter().map(bar).join("")) {} }
                @for ns in [time.p50, time.p95] { line.mark x1=(x.at(ns)) x2=(x.at(ns)) y1=(floor - 3.0) y2=(floor + 4.0) {} }
                text x=(LEFT) y=(floor + 13.0) font-size="10" { (words::time(time.min)) }
                text x=(RIGHT) y=(floor + 13.0) font-size="10" text-anchor="end" { (words::time(time.max)) }
            }
        },
    )
}

/// The comparisons at one point. The band around 1 is the margin.
pub(crate) fn ratios(result: &LaneResult, comparisons: &[&Comparison]) -> Markup {
    let margin = 1.0 + result.record.timing.map_or(0.0, |timing| timing.margin);
    // A very wide interval runs off the chart instead of flattening the others.
    let ends = |it: &Comparison| {
        it.ratio
            .ci
            .unwrap_or([it.ratio.ratio; 2])
            .map(|end| end.clamp(it.ratio.ratio / 4.0, it.ratio.ratio * 4.0))
    };
    let x = LogScale::around(
        comparisons.iter().flat_map(|it| ends(it)).chain([0.9 / margin, margin * 1.1]),
        [LEFT, RIGHT],
    );
    let bottom = TOP + ROW * comparisons.len() as f64;
    frame(
        &title("Time ratios", &comparisons[0].params, result),
        bottom + 18.0,
        false,
        html! {
            @for tick in x.ticks(6) {
                text x=(x.at(tick)) y=(bottom + 8.0) text-anchor="middle" { (words::exact(tick)) "×" }
            }
            @for (row, it) in comparisons.iter().enumerate() {
                @let (top, [low, high]) = (TOP + ROW * row as f64, ends(it));
                @let figure = format!("{}×, {}", words::significant(it.ratio.ratio), words::name_of(&it.ratio.verdict));
                (labels(top, &format!("{} ÷ {}", it.variant, it.baseline), &figure))
                line.grid x1=(LEFT) x2=(RIGHT) y1=(top + 26.0) y2=(top + 26.0) {}
                rect.band x=(x.at(1.0 / margin)) y=(top + 18.0) width=((x.at(margin) - x.at(1.0 / margin)).round()) height="16" {}
                line.mark x1=(x.at(1.0)) x2=(x.at(1.0)) y1=(top + 18.0) y2=(top + 34.0) {}
                g class=(colour(result, &it.variant)) {
                    line.stroke x1=(x.at(low)) x2=(x.at(high)) y1=(top + 26.0) y2=(top + 26.0) {}
                    circle.dot cx=(x.at(it.ratio.ratio)) cy=(top + 26.0) r="3.6" {}
                }
            }
        },
    )
}
