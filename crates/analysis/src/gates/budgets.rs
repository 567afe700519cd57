//! Gates on a cell's own times.

use evidence_model::metric::{Figure, Metric};
use evidence_model::{Cell, Finding, GateStatus, words};

use super::bounds::Bounds;
use super::scope::Scope;
use super::values;
use crate::interval::{Confidence, log_interval};
use crate::summary::summarise;

/// However few the runs, a figure is taken to lie within this factor of the samples' range.
/// Otherwise a single run could not fail a budget that it misses a thousandfold.
const BEYOND_THE_SAMPLES: f64 = 2.0;

/// Passes or fails only when the figure's whole interval does.
pub(super) fn judge(scope: &Scope, cell: &Cell, metric: Metric, bounds: &Bounds) -> Finding {
    let by_figure = values::judge(scope, cell, metric, bounds);
    let (Some(ci), Some(figure), Ok(allowed)) =
        (interval(scope, cell, metric), metric.of(cell), bounds.at(&cell.params))
    else {
        return by_figure;
    };
    if by_figure.status == GateStatus::Error || allowed.judge(Some(ci)) != GateStatus::Inconclusive
    {
        return by_figure;
    }
    let show = |value| metric.show(value);
    let (figure, ci, limit) = (show(figure), words::span(ci, show), allowed.describe(show));
    let message = format!("{} is {figure} ({ci}), and must be {limit}", metric.name);
    Finding::new(GateStatus::Inconclusive, cell.name(), message)
}

/// None for a figure that is a fact about the samples, such as their maximum, and no estimate.
fn interval(scope: &Scope, cell: &Cell, metric: Metric) -> Option<[f64; 2]> {
    let confidence = Confidence::jointly(scope.among(), scope.record.timing?);
    let time = summarise(cell, confidence)?;
    let (ci, least, most) = match metric.figure? {
        Figure::Time | Figure::P50 => (time.p50_ci, time.min, time.max),
        Figure::P95 => (time.p95_ci, time.min, time.max),
        Figure::Mean => (time.mean_ci, time.min, time.max),
        Figure::User | Figure::System => {
            // A processor time can be zero, which has no logarithm.
            let each = cell.runs.iter().filter_map(|run| Some(metric.of_run(run)?.max(1.0)));
            let each: Vec<f64> = each.collect();
            let (least, most) =
                (each.iter().copied().reduce(f64::min)?, each.iter().copied().reduce(f64::max)?);
            (log_interval(&each, confidence), least, most)
        }
        Figure::Min
        | Figure::Max
        | Figure::Ratio
        | Figure::PeakMemory
        | Figure::InstructionRatio => return None,
    };
    let [low, high] = ci.unwrap_or([0.0, f64::INFINITY]);
    Some([low.max(least / BEYOND_THE_SAMPLES), high.min(most * BEYOND_THE_SAMPLES)])
}
