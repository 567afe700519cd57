//! A row for each cell, compared with the variant before it.

use evidence_analysis::metric::Metric;
use evidence_analysis::{Cell, LaneResult, Ratio};
use evidence_harness::Table as Spec;
use itertools::Itertools;

use super::columns::{Comparer, Scale, compared, explain_marks, header, is_comparison, range};
use super::{Column, Table, columns_or, main_counters, points};

struct Row<'a> {
    cell: &'a Cell,
    previous: Option<&'a Cell>,
    against_previous: Option<Ratio>,
    against_first: Option<Ratio>,
}

pub(super) fn build(result: &LaneResult, spec: &Spec) -> Option<Table> {
    let comparer = Comparer::new(result);
    let mut rows = Vec::new();
    for point in points(result, spec) {
        for (position, &cell) in point.iter().enumerate() {
            let previous = position.checked_sub(1).map(|before| point[before]);
            let against_previous = previous.and_then(|previous| comparer.ratio(previous, cell));
            let against_first = if position > 1 {
                comparer.ratio(point[0], cell)
            } else {
                against_previous.clone()
            };
            rows.push(Row { cell, previous, against_previous, against_first });
        }
    }
    let mut table = Table::default();
    table.add_axes(&rows.iter().map(|row| &row.cell.params).collect_vec());
    table.columns.push(Column::text("variant", rows.iter().map(|row| row.cell.variant.clone())));
    let counters =
        main_counters(result).into_iter().take(if result.timing.is_some() { 2 } else { 4 });
    let names = columns_or(
        spec,
        counters.chain(["time.p50", "time.p95", "memory.peak", "change", "verdict"]),
    );
    let has_figures = table.add_measured(names.iter().map(|name| column(name, &rows)));
    if table.columns.iter().any(|column| column.header == "change") {
        table.notes.push("Change is in time against the variant above, from paired runs.".into());
    }
    if table
        .columns
        .iter()
        .any(|it| it.header == "verdict" && it.cells.iter().any(|cell| cell.contains('±')))
    {
        table.notes.push("± is about the smallest change that these runs could have shown.".into());
    }
    explain_marks(&mut table);
    // A variant's note says what it changed, so it belongs with a table that shows the change.
    let is_history =
        spec.columns.is_empty() || names.contains(&"change") || result.rules.tables.len() == 1;
    for variant in rows.iter().map(|row| &row.cell.variant).unique().filter(|_| is_history) {
        let note = result.rules.variants.get(variant).and_then(|it| it.note.as_ref());
        table.notes.extend(note.map(|note| format!("{variant}: {note}")));
    }
    has_figures.then_some(table)
}

fn column(name: &str, rows: &[Row]) -> Column {
    let each = |figure: &dyn Fn(&Row) -> Option<String>| {
        Column::figures(header(name), rows.iter().map(figure))
    };
    match name {
        "speedup" | "time.ratio" => each(&|row| compared(name, row.against_first.as_ref()?)),
        "verdict" => Column {
            is_figure: false,
            ..each(&|row| {
                row.against_previous
                    .as_ref()
                    .map(|it| crate::diff::verdict_of(it).replace(", could see", ""))
            })
        },
        _ if is_comparison(name) => each(&|row| compared(name, row.against_previous.as_ref()?)),
        "disjoint" => each(&|row| {
            let (ours, theirs) = (range(row.cell)?, range(row.previous?)?);
            Some(if ours[1] < theirs[0] || theirs[1] < ours[0] { "yes" } else { "no" }.into())
        }),
        "time.range" => {
            let scale =
                Scale::of(Metric::P50, rows.iter().filter_map(|row| Metric::P50.of(row.cell)));
            each(&|row| {
                range(row.cell)
                    .map(|[min, max]| format!("{}–{}", scale.number(min), scale.show(max)))
            })
        }
        _ => {
            let metric = Metric::named(name);
            let scale = Scale::of(metric, rows.iter().filter_map(|row| metric.of(row.cell)));
            each(&|row| scale.cell(row.cell, true))
        }
    }
}
