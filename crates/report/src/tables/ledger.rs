//! A row for each cell, compared with the variant before it.

use evidence_model::metric::{Figure, Metric};
use evidence_model::rules::{Column, Contrast, TableRule};
use evidence_model::{Cell, LaneResult, Ratio};
use itertools::Itertools;

use super::figures::{Scale, note_on_p95};
use super::sources::{Ratios, main_counters, points};
use crate::ratio_text;
use crate::text_table::{TextColumn, TextTable};

const DEFAULT_FIGURES: [Column; 5] = [
    Column::Figure(Figure::P50),
    Column::Figure(Figure::P95),
    Column::Figure(Figure::PeakMemory),
    Column::Contrast(Contrast::Change),
    Column::Contrast(Contrast::Verdict),
];

struct Row<'a> {
    cell: &'a Cell,
    previous: Option<&'a Cell>,
    against_previous: Option<&'a Ratio>,
    against_first: Option<&'a Ratio>,
}

pub(super) fn build(result: &LaneResult, rule: &TableRule) -> Option<TextTable> {
    let ratios = Ratios::of(result);
    let mut rows = Vec::new();
    for point in points(result, rule) {
        for (position, &cell) in point.iter().enumerate() {
            let previous = position.checked_sub(1).map(|before| point[before]);
            let against_previous = previous.and_then(|previous| ratios.between(previous, cell));
            let against_first = ratios.between(point[0], cell);
            rows.push(Row { cell, previous, against_previous, against_first });
        }
    }
    let mut table = TextTable::default();
    table.add_axes(&rows.iter().map(|row| &row.cell.params).collect_vec());
    table
        .columns
        .push(TextColumn::text("variant", rows.iter().map(|row| row.cell.variant.clone())));
    let counters = main_counters(result).take(if result.record.timing.is_some() { 2 } else { 4 });
    let columns = rule.columns_or(counters.chain(DEFAULT_FIGURES));
    let has_figures = table.add_measured(columns.iter().map(|it| column(result, it, &rows)));

    let shows = |contrast| columns.contains(&Column::Contrast(contrast));
    let steps = || rows.iter().filter_map(|row| row.against_previous);
    if shows(Contrast::Change) && steps().next().is_some() {
        table.notes.push("Change is in time against the variant above, from paired runs.".into());
    }
    if shows(Contrast::Verdict) && steps().any(ratio_text::shows_detectable) {
        table.notes.push("± is about the smallest change that these runs could have shown.".into());
    }
    table.notes.extend(note_on_p95(&columns, rows.iter().map(|row| row.cell)));
    // A variant's note says what it changed, so it belongs with a table that shows the change.
    if shows(Contrast::Change) || result.rules.tables.len() == 1 {
        for variant in rows.iter().map(|row| &row.cell.variant).unique() {
            let note = result.rules.variants.get(variant).and_then(|it| it.note.as_ref());
            table.notes.extend(note.map(|note| format!("{variant}: {note}")));
        }
    }
    has_figures.then_some(table)
}

fn column(result: &LaneResult, column: &Column, rows: &[Row]) -> TextColumn {
    let each = |figure: &dyn Fn(&Row) -> Option<String>| {
        TextColumn::figures(column.header(), rows.iter().map(figure))
    };
    let values =
        |metric: Metric<'_>| rows.iter().filter_map(|row| metric.of(row.cell)).collect_vec();
    let range = |cell: &Cell| cell.time_ns.as_ref().map(|time| [time.min, time.max]);
    match *column {
        Column::Contrast(contrast @ (Contrast::Speedup | Contrast::Ratio)) => {
            each(&|row| ratio_text::contrast(contrast, row.against_first?))
        }
        Column::Contrast(Contrast::Verdict) => TextColumn {
            is_figure: false,
            ..each(&|row| row.against_previous.map(ratio_text::short_verdict))
        },
        Column::Contrast(contrast) => {
            each(&|row| ratio_text::contrast(contrast, row.against_previous?))
        }
        Column::Disjoint => each(&|row| {
            let (ours, theirs) = (range(row.cell)?, range(row.previous?)?);
            Some(if ours[1] < theirs[0] || theirs[1] < ours[0] { "yes" } else { "no" }.into())
        }),
        Column::Range => {
            let scale = Scale::of(Figure::P50.into(), values(Figure::P50.into()));
            each(&|row| {
                range(row.cell)
                    .map(|[min, max]| format!("{}–{}", scale.number(min), scale.show(max)))
            })
        }
        Column::Figure(_) | Column::Named(_) => {
            let metric = result.metric(column.name());
            let scale = Scale::of(metric, values(metric));
            each(&|row| scale.cell(row.cell, true))
        }
    }
}
