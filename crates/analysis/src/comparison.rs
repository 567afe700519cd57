//! Ratios between two cells' times.

use std::collections::{BTreeMap, HashSet};

use evidence_harness::TableKind;
use evidence_model::grid::{points, points_in_table};
use evidence_model::metric::{Figure, Metric};
use evidence_model::quantile::median;
use evidence_model::rules::Column;
use evidence_model::{Cell, Comparison, Ratio, Record, Rules, Timing, Verdict};
use itertools::Itertools;
use statrs::statistics::Statistics;

use crate::interval::{Confidence, finite_exp, interval, student};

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

pub(crate) fn all(cells: &[Cell], timing: Timing) -> Vec<Comparison> {
    let pairs = pairs(cells);
    compare(cells, &pairs, timing, pairs.len())
}

/// The pairs that tables show beyond those of [`pairs`], because they pick or reorder variants.
pub fn for_tables(record: &Record, rules: &Rules) -> Vec<Comparison> {
    let shows_ratios = |columns: &[Column]| {
        columns.is_empty() || columns.iter().any(|it| matches!(it, Column::Contrast(_)))
    };
    let tables = rules.tables.values().filter(|table| {
        matches!(table.kind, TableKind::Curve | TableKind::Ledger) && shows_ratios(&table.columns)
    });
    let shown = tables.flat_map(|table| pairs_within(points_in_table(&record.cells, table)));
    let standard: HashSet<_> = pairs(&record.cells).into_iter().collect();
    let further = shown.filter(|pair| !standard.contains(pair)).unique().collect_vec();
    let compared = record.timing.map(|it| compare(&record.cells, &further, it, standard.len()));
    compared.unwrap_or_default()
}

fn compare(
    cells: &[Cell],
    pairs: &[(usize, usize)],
    timing: Timing,
    among: usize,
) -> Vec<Comparison> {
    let compared = pairs.iter().filter_map(|&(baseline, variant)| {
        let (baseline, variant) = (&cells[baseline], &cells[variant]);
        Some(Comparison {
            ratio: paired(baseline, variant, timing, among)?,
            baseline: baseline.variant.clone(),
            variant: variant.variant.clone(),
            params: variant.params.clone(),
        })
    });
    compared.collect()
}

/// Each run's value of `metric`, by round.
pub(crate) fn by_round(cell: &Cell, metric: Metric) -> BTreeMap<usize, f64> {
    cell.runs.iter().filter_map(|run| Some((run.round, metric.of_run(run)?))).collect()
}

/// The ratio from the rounds that both cells ran in, as one of `among` comparisons.
pub fn paired(baseline: &Cell, variant: &Cell, timing: Timing, among: usize) -> Option<Ratio> {
    if !is_comparable(baseline) || !is_comparable(variant) {
        return None;
    }
    let (before, after) =
        (by_round(baseline, Figure::P50.into()), by_round(variant, Figure::P50.into()));
    let logs: Vec<f64> =
        after.iter().filter_map(|(round, ns)| Some((ns / before.get(round)?).ln())).collect();
    let ci = interval(&logs, Confidence::jointly(among, timing));
    (!logs.is_empty()).then(|| from_logs(median(&logs), ci, logs.len(), timing.margin))
}

/// The ratio of two cells that were timed apart, with Welch's interval on their runs' logarithms.
pub fn unpaired(baseline: &Cell, variant: &Cell, margin: f64, among: usize) -> Option<Ratio> {
    if !is_comparable(baseline) || !is_comparable(variant) {
        return None;
    }
    let logs =
        |cell| by_round(cell, Figure::P50.into()).into_values().map(f64::ln).collect::<Vec<_>>();
    let sides = [logs(baseline), logs(variant)];
    let runs = sides[0].len().min(sides[1].len());
    let [before, after] =
        sides.each_ref().map(|side| (side.mean(), side.variance() / side.len() as f64));
    let (shift, variance) = (after.0 - before.0, before.1 + after.1 + f64::EPSILON.powi(2));
    let freedom = variance.powi(2)
        / (before.1.powi(2) / (sides[0].len() as f64 - 1.0)
            + after.1.powi(2) / (sides[1].len() as f64 - 1.0));
    let alpha = Confidence::SINGLE.alpha / among.max(1) as f64;
    let reach = (runs > 1).then(|| student(freedom.min(1e3) as usize, alpha) * variance.sqrt());
    Some(from_logs(shift, reach.map(|reach| [shift - reach, shift + reach]), runs, margin))
}

fn is_comparable(cell: &Cell) -> bool {
    cell.is_ok() && !cell.runs.is_empty() && cell.answer_detail.wrong.is_none()
}

fn from_logs(log: f64, ci: Option<[f64; 2]>, pairs: usize, margin: f64) -> Ratio {
    let edge = margin.ln_1p();
    let verdict = match ci {
        Some([low, _]) if low > edge => Verdict::Slower,
        Some([_, high]) if high < -edge => Verdict::Faster,
        Some([low, high]) if low >= -edge && high <= edge => Verdict::Same,
        _ => Verdict::Inconclusive,
    };
    let reach = ci.map(|[low, high]| finite_exp(edge + (high - low) / 2.0) - 1.0);
    Ratio {
        ratio: finite_exp(log),
        ci: ci.map(|ends| ends.map(finite_exp)),
        verdict,
        pairs,
        detectable: reach.filter(|_| verdict == Verdict::Inconclusive),
    }
}
