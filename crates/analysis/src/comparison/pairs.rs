//! Which of a record's cells are compared with each other.

use std::collections::HashSet;

use evidence_harness::TableKind;
use evidence_model::grid::{points, points_in_table};
use evidence_model::quantile::median;
use evidence_model::rules::Column;
use evidence_model::{Cell, Comparison, Ratio, Record, Rules, Timing};
use itertools::Itertools;

use super::bounds::{LogRatio, is_comparable};
use super::paired::paired;
use super::parts::Rounds;
use crate::interval::{Confidence, interval};

/// The pairs of `cells` that are compared, as (baseline, variant) indices: at each point, every
/// variant with the first and with the one before it.
pub fn pairs(cells: &[Cell]) -> Vec<(usize, usize)> {
    pairs_within(points(cells))
}

fn pairs_within(points: Vec<Vec<usize>>) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for point in points {
        for (position, &cell) in point.iter().enumerate().skip(1) {
            pairs.push((point[0], cell));
            if position > 1 {
                pairs.push((point[position - 1], cell));
            }
        }
    }
    pairs
}

/// These only describe, and set no exit code, so each has the whole allowed error to itself.
pub(crate) fn all(cells: &[Cell], timing: Timing) -> Vec<Comparison> {
    compare(cells, pairs(cells), |baseline, variant| paired(baseline, variant, timing, 1))
}

pub(crate) fn for_tables(record: &Record, rules: &Rules, timing: Timing) -> Vec<Comparison> {
    compare(&record.cells, further_pairs(record, rules), |baseline, variant| {
        paired(baseline, variant, timing, 1)
    })
}

/// Version 1 did not store these, but worked them out for each report: as the median over the
/// rounds, with the error shared between all the lane's comparisons. A table that was published
/// from such a result must keep its figures.
pub fn for_tables_of_version_1(record: &Record, rules: &Rules) -> Vec<Comparison> {
    let among = pairs(&record.cells).len();
    compare(&record.cells, further_pairs(record, rules), |baseline, variant| {
        let timing = record.timing.filter(|_| is_comparable(baseline) && is_comparable(variant))?;
        let logs = Some(Rounds::shared_by([baseline, variant]).logs_of_medians())
            .filter(|it| !it.is_empty())?;
        let ci = interval(&logs, Confidence::jointly(among, timing));
        Some(Ratio {
            open: None,
            ..LogRatio { estimate: median(&logs), ci }.judged(logs.len(), timing.margin)
        })
    })
}

/// The pairs that tables show beyond those of [`pairs`], because they pick or reorder variants.
fn further_pairs(record: &Record, rules: &Rules) -> Vec<(usize, usize)> {
    let shows_ratios = |columns: &[Column]| {
        columns.is_empty() || columns.iter().any(|it| matches!(it, Column::Contrast(_)))
    };
    let tables = rules.tables.values().filter(|table| {
        matches!(table.kind, TableKind::Curve | TableKind::Ledger) && shows_ratios(&table.columns)
    });
    let shown = tables.flat_map(|table| pairs_within(points_in_table(&record.cells, table)));
    let standard: HashSet<_> = pairs(&record.cells).into_iter().collect();
    shown.filter(|pair| !standard.contains(pair)).unique().collect()
}

fn compare(
    cells: &[Cell],
    pairs: Vec<(usize, usize)>,
    ratio: impl Fn(&Cell, &Cell) -> Option<Ratio>,
) -> Vec<Comparison> {
    let compared = pairs.into_iter().filter_map(|(baseline, variant)| {
        let (baseline, variant) = (&cells[baseline], &cells[variant]);
        Some(Comparison {
            ratio: ratio(baseline, variant)?,
            baseline: baseline.variant.clone(),
            variant: variant.variant.clone(),
            params: variant.params.clone(),
        })
    });
    compared.collect()
}
