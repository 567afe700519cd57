//! How a column shows the values of one metric.

use evidence_model::metric::{Figure, Metric};
use evidence_model::rules::Column;
use evidence_model::words::{self, DisplayUnit};
use evidence_model::{Cell, CellStatus};

const P95_IS_MAX: &str = "†";

/// Shows all of one column's figures in one unit.
#[derive(Clone, Copy)]
pub(crate) struct Scale<'a> {
    metric: Metric<'a>,
    unit: Option<DisplayUnit>,
}

impl<'a> Scale<'a> {
    pub fn of(metric: Metric<'a>, values: impl IntoIterator<Item = f64>) -> Self {
        let positive = values.into_iter().filter(|value| *value > 0.0);
        let (low, high) =
            positive.fold((f64::INFINITY, 0.0), |(low, high), it| (it.min(low), it.max(high)));
        Self { metric, unit: metric.display_unit((low * high).sqrt()) }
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
        let is_max = self.metric.figure == Some(Figure::P95) && cell.time_ns.as_ref()?.p95_is_max;
        let figure = if with_unit { self.show(value) } else { self.number(value) };
        Some(if is_max { format!("{P95_IS_MAX}{figure}") } else { figure })
    }
}

/// The note that explains the mark on a p95, if the table has one.
pub(super) fn note_on_p95<'a>(
    columns: &[Column],
    mut cells: impl Iterator<Item = &'a Cell>,
) -> Option<String> {
    let is_marked = columns.contains(&Column::Figure(Figure::P95))
        && cells.any(|cell| cell.time_ns.as_ref().is_some_and(|time| time.p95_is_max));
    is_marked.then(|| format!("{P95_IS_MAX} The maximum of fewer than 20 samples."))
}
