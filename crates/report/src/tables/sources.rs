//! The cells, counters and ratios that tables draw on.

use std::collections::HashMap;

use evidence_model::rules::{Column, TableRule};
use evidence_model::{Cell, LaneResult, Ratio, grid};
use itertools::Itertools;

/// The cells that a table shows, point by point, with its variants in its order.
pub(super) fn points<'a>(result: &'a LaneResult, rule: &TableRule) -> Vec<Vec<&'a Cell>> {
    let cells = &result.record.cells;
    let points = grid::points_in_table(cells, rule).into_iter();
    points.map(|point| point.into_iter().map(|index| &cells[index]).collect()).collect()
}

/// The counters that a reader most wants: those that the lane names, then its other tracked ones.
pub(super) fn main_counters(result: &LaneResult) -> impl Iterator<Item = Column> {
    let LaneResult { record, rules, .. } = result;
    let is_measured = |name: &&str| record.cells.iter().any(|it| it.counters.contains_key(*name));
    let tracked = record.cells.iter().flat_map(|cell| record.tracked(cell, rules));
    let names = rules.named().filter(is_measured).chain(tracked.map(|(metric, _)| metric.name));
    names
        .filter(|name| result.metric(name).is_counter())
        .unique()
        .map(|it| Column::Named(it.into()))
}

/// Finds the ratio of two cells among the result's verdicts.
pub(super) struct Ratios<'a>(HashMap<(&'a str, grid::Key<'a>), &'a Ratio>);

impl<'a> Ratios<'a> {
    pub fn of(result: &'a LaneResult) -> Self {
        let all = result.verdicts.comparisons.iter().chain(&result.verdicts.table_comparisons);
        Self(
            all.map(|it| ((&*it.baseline, grid::key(&it.variant, &it.params)), &it.ratio))
                .collect(),
        )
    }

    pub fn between(&self, baseline: &'a Cell, cell: &'a Cell) -> Option<&'a Ratio> {
        self.0.get(&(&*baseline.variant, grid::key(&cell.variant, &cell.params))).copied()
    }
}
