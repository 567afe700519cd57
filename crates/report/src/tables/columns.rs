//! The figures that curves and ledgers share.

use evidence_analysis::metric::Metric;
use evidence_analysis::words::{self, Unit};
use evidence_analysis::{Cell, CellStatus, LaneResult, Ratio, comparison};

use super::Table;

const P95_IS_MAX: &str = "†";

pub(super) fn header(name: &str) -> &str {
    match name {
        "speedup" => "speed-up",
        "memory.peak" => "peak memory",
        "time.ratio" => "ratio",
        _ => name.strip_prefix("time.").unwrap_or(name),
    }
}

/// Shows all of one column's figures in one unit.
#[derive(Clone, Copy)]
pub(crate) struct Scale<'a> {
    metric: Metric<'a>,
    unit: Option<Unit>,
}

impl<'a> Scale<'a> {
    pub fn of(metric: Metric<'a>, values: impl IntoIterator<Item = f64>) -> Self {
        let positive = values.into_iter().filter(|value| *value > 0.0);
        let (low, high) =
            positive.fold((f64::INFINITY, 0.0), |(low, high), it| (it.min(low), it.max(high)));
        Self { metric, unit: metric.unit((low * high).sqrt()) }
    }

    pub fn show(self, value: f64) -> String {
        self.unit.map_or_else(|| words::exact(value), |unit| unit.show(value))
    }

    /// Without the unit, for the first of two figures that stand together.
    pub fn number(self, value: f64) -> String {
        self.unit.map_or_else(|| words::exact(value), |unit| unit.number(value))
    }

    /// The cell's figure, or why it has none.
    pub fn cell(self, cell: &Cell, with_unit: bool) -> Option<String> {
        if matches!(cell.status, CellStatus::Error | CellStatus::Timeout) {
            return Some(words::name_of(&cell.status));
        }
        let value = self.metric.of(cell)?;
        let is_max = self.metric == Metric::P95 && cell.time_ns.as_ref()?.p95_is_max;
        let figure = if with_unit { self.show(value) } else { self.number(value) };
        Some(if is_max { format!("{P95_IS_MAX}{figure}") } else { figure })
    }
}

pub(super) fn explain_marks(table: &mut Table) {
    if table
        .columns
        .iter()
        .filter(|it| it.is_figure)
        .flat_map(|it| &it.cells)
        .any(|it| it.contains(P95_IS_MAX))
    {
        table.notes.push(format!("{P95_IS_MAX} The maximum of fewer than 20 samples."));
    }
}

/// Compares any two cells as the result's own comparisons do.
pub(super) struct Comparer<'a> {
    result: &'a LaneResult,
    among: usize,
}

impl<'a> Comparer<'a> {
    pub fn new(result: &'a LaneResult) -> Self {
        Self { result, among: comparison::pairs(&result.cells).len() }
    }

    /// None where an answer is wrong, since such a result has no comparisons.
    pub fn ratio(&self, baseline: &Cell, cell: &Cell) -> Option<Ratio> {
        let timing = self.result.timing.filter(|_| !self.result.comparisons.is_empty())?;
        comparison::paired(baseline, cell, timing, self.among)
    }
}

/// The columns that compare a cell with another, by name.
pub(crate) fn compared(name: &str, ratio: &Ratio) -> Option<String> {
    Some(match name {
        "speedup" => format!("{}×", words::significant(1.0 / ratio.ratio)),
        "time.ratio" => words::significant(ratio.ratio),
        "change" => words::change(ratio.ratio),
        "interval" => words::span(ratio.ci?, words::change),
        "verdict" => words::name_of(&ratio.verdict),
        _ => return None,
    })
}

pub(super) fn is_comparison(name: &str) -> bool {
    matches!(name, "speedup" | "time.ratio" | "change" | "interval" | "verdict")
}

/// `time.range` and `disjoint` need both ends of a cell's times.
pub(super) fn range(cell: &Cell) -> Option<[f64; 2]> {
    cell.time_ns.as_ref().map(|time| [time.min, time.max])
}
