//! A row for each point of the axes, with the variants side by side. Two variants read as
//! `before → after`.

use std::collections::HashMap;

use evidence_harness::Params;
use evidence_harness::spec::Filter;
use evidence_model::metric::{Figure, Metric};
use evidence_model::rules::{Column, Contrast, TableRule};
use evidence_model::{Cell, LaneResult, grid, words};
use itertools::Itertools;

use super::figures::{Scale, note_on_p95};
use super::sources::{Ratios, main_counters, points};
use crate::ratio_text;
use crate::text_table::{ABSENT, TextColumn, TextTable};

const DEFAULT_FIGURES: [Column; 3] =
    [Column::Figure(Figure::P50), Column::Figure(Figure::P95), Column::Contrast(Contrast::Speedup)];

/// What one variant has at one point.
enum Slot<'a> {
    Measured(&'a Cell),
    /// The variant's largest measured cell, and the factor that takes its time to this size.
    Extrapolated(&'a Cell, f64),
    Empty,
}

impl Slot<'_> {
    fn value(&self, metric: Metric) -> Option<f64> {
        match self {
            Self::Measured(cell) => metric.of(cell),
            Self::Extrapolated(cell, factor) if metric.reads_like(Figure::P50.into()) => {
                Some(metric.of(cell)? * factor)
            }
            _ => None,
        }
    }

    fn show(&self, metric: Metric, scale: Scale, with_unit: bool) -> Option<String> {
        match self {
            Self::Measured(cell) => scale.cell(cell, with_unit),
            _ => self.value(metric).map(|it| {
                format!("~{}", if with_unit { scale.show(it) } else { scale.number(it) })
            }),
        }
    }
}

pub(super) fn build(result: &LaneResult, rule: &TableRule) -> Option<TextTable> {
    let points = points(result, rule);
    let order = rule.variants.iter().chain(result.rules.variants.keys()).unique();
    let variants = order
        .filter(|name| points.iter().flatten().any(|cell| cell.variant == **name))
        .collect_vec();
    let exponent = rule.extrapolate.filter(|_| !result.verdicts.answers_differ());
    let series = exponent.map(|_| SeriesIndex::of(result));
    let slot = |point: &[&Cell], variant: &String| {
        let beyond = || series.as_ref()?.extend(variant, &point[0].params, exponent?);
        beyond().unwrap_or(Slot::Empty)
    };
    let rows = points.iter().map(|point| {
        let found = |variant| {
            point.iter().find(|cell| &cell.variant == variant).map(|it| Slot::Measured(it))
        };
        variants
            .iter()
            .map(|&variant| found(variant).unwrap_or_else(|| slot(point, variant)))
            .collect_vec()
    });
    let rows = rows.collect_vec();

    let mut table = TextTable::default();
    table.add_axes(&points.iter().map(|point| &point[0].params).collect_vec());
    let ratios = Ratios::of(result);
    let shown = rule.columns_or(main_counters(result).take(1).chain(DEFAULT_FIGURES));
    let columns = shown.iter().flat_map(|column| match column {
        Column::Contrast(contrast) => against_first(*contrast, &variants, &rows, &ratios),
        _ => {
            let metric = result.metric(column.name());
            side_by_side(metric, column.header(), &variants, &rows, shown.len() == 1)
        }
    });
    let has_figures = table.add_measured(columns);
    match variants[..] {
        [before, after] => table.notes.push(format!("Figures read {before} → {after}.")),
        [only] => table.notes.push(format!("Variant {only}.")),
        _ if shown.len() == 1 => table.notes.push(format!("Figures are {}.", shown[0].name())),
        _ => {}
    }
    if let Some(exponent) = rule
        .extrapolate
        .filter(|_| rows.iter().flatten().any(|it| matches!(it, Slot::Extrapolated(..))))
    {
        table.notes.push(format!(
            "~ Extrapolated from the largest measured size with slope {exponent}; not measured."
        ));
    }
    table.notes.extend(note_on_p95(&shown, points.iter().flatten().copied()));
    has_figures.then_some(table)
}

fn side_by_side(
    metric: Metric,
    header: &str,
    variants: &[&String],
    rows: &[Vec<Slot>],
    is_alone: bool,
) -> Vec<TextColumn> {
    let scale = Scale::of(metric, rows.iter().flatten().filter_map(|slot| slot.value(metric)));
    if let [_, _] = variants {
        let cells = rows.iter().map(|row| {
            let after = row[1].show(metric, scale, true);
            let before = row[0].show(metric, scale, row[1].value(metric).is_none());
            let both =
                [&before, &after].map(|figure| figure.as_deref().unwrap_or(ABSENT)).join(" → ");
            before.or(after).map(|_| both)
        });
        return vec![TextColumn::figures(header, cells)];
    }
    let column = |(index, variant): (usize, &&String)| {
        let title = match variants.len() {
            1 => header.into(),
            _ if is_alone => variant.to_string(),
            _ => format!("{variant} {header}"),
        };
        TextColumn::figures(&title, rows.iter().map(|row| row[index].show(metric, scale, true)))
    };
    variants.iter().enumerate().map(column).collect()
}

fn against_first<'a>(
    contrast: Contrast,
    variants: &[&String],
    rows: &[Vec<Slot<'a>>],
    ratios: &Ratios<'a>,
) -> Vec<TextColumn> {
    let shown = Column::Contrast(contrast);
    let header = shown.header();
    let figure = |first: &Slot<'a>, other: &Slot<'a>| match (first, other) {
        (Slot::Measured(first), Slot::Measured(other)) => {
            ratio_text::contrast(contrast, ratios.between(first, other)?)
        }
        _ => {
            let speedup = first.value(Figure::P50.into())? / other.value(Figure::P50.into())?;
            (contrast == Contrast::Speedup).then(|| format!("~{}×", words::significant(speedup)))
        }
    };
    let column = |index: usize| {
        let title = if variants.len() == 2 {
            header.into()
        } else {
            format!("{} {header}", variants[index])
        };
        TextColumn::figures(&title, rows.iter().map(|row| figure(&row[0], &row[index])))
    };
    (1..variants.len()).map(column).collect()
}

/// Each series, by its axis and its other values.
struct SeriesIndex<'a>(HashMap<(&'a str, grid::Key<'a>), grid::Series<'a>>);

impl<'a> SeriesIndex<'a> {
    fn of(result: &'a LaneResult) -> Self {
        let all = result.rules.axes.keys();
        let all = all.flat_map(|axis| grid::series(&result.record.cells, axis, &Filter::default()));
        let keyed = all.map(|series| {
            let (axis, cell) = (series.axis, series.cells[0]);
            ((axis, grid::key_without(&cell.variant, &cell.params, axis)), series)
        });
        Self(keyed.collect())
    }

    /// From the variant's nearest cell that is smaller in one axis and the same in the others.
    fn extend(&self, variant: &str, at: &Params, exponent: f64) -> Option<Slot<'a>> {
        let growths = at.iter().filter_map(|(axis, size)| {
            let series = self.0.get(&(axis.as_str(), grid::key_without(variant, at, axis)))?;
            let size = size.as_f64()?;
            let below = series.sizes.partition_point(|own| *own < size).checked_sub(1)?;
            Some((series.cells[below], size / series.sizes[below]))
        });
        let usable = growths.filter(|(cell, growth)| cell.time_ns.is_some() && growth.is_finite());
        let (cell, growth) = usable.min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Slot::Extrapolated(cell, growth.powf(exponent)))
    }
}
