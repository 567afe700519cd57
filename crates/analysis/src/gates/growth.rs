//! Gates on slopes.

use evidence_harness::Gate;
use evidence_model::grid::{Series, series};
use evidence_model::metric::LabelKind;
use evidence_model::power_law::MIN_SIZES;
use evidence_model::words::{exact, exponent, span};
use evidence_model::{Finding, GateStatus, Slope};
use itertools::Itertools;

use super::bounds::{Allowed, Bounds};
use super::findings::{FindingWithCells, unmeasured};
use super::scope::Scope;
use crate::slope::fit;
use crate::{blame, label_changes};

/// The net exponent comes from a search, which is only this precise.
const SEARCH_PRECISION: f64 = 0.005;

pub(super) fn judge(
    scope: &Scope,
    gate: &Gate,
    axis: &str,
    bounds: &Bounds,
) -> Vec<FindingWithCells> {
    let measured = series(&scope.record.cells, axis, &gate.filter);
    if measured.is_empty() {
        let message = format!("a slope needs positive numbers on the axis `{axis}`");
        return vec![(Finding::error("", message), Vec::new())];
    }
    let any_short = measured.iter().any(|series| series.sizes.len() < MIN_SIZES);
    let declared =
        if any_short { series(&scope.declared_cells, axis, &gate.filter) } else { Vec::new() };
    let fittable = declared.iter().filter(|series| series.sizes.len() >= MIN_SIZES);
    let fittable = fittable.map(Series::variant).unique().collect_vec();
    let judged = measured.into_iter().map(|series| {
        let finding = if series.sizes.len() >= MIN_SIZES {
            judge_series(scope, gate, &series, bounds)
        } else if fittable.contains(&series.variant()) {
            Finding::skipped("the selection leaves fewer than three sizes")
        } else {
            let message = format!("a slope needs three sizes of `{axis}`; add more to the lane");
            Finding::error(series.name(), message)
        };
        (finding, series.indices)
    });
    judged.collect()
}

fn judge_series(scope: &Scope, gate: &Gate, series: &Series, bounds: &Bounds) -> Finding {
    let (name, metric) = (&gate.metric, scope.record.metrics.get(&gate.metric));
    let missing = series
        .cells
        .iter()
        .find_map(|cell| unmeasured(cell).or_else(|| scope.unusable_counter(cell, metric)));
    if let Some(finding) = missing {
        return finding;
    }
    let error = |message| Finding::error(series.name(), message);
    let (slope, allowed) = match (
        fit(series, metric, scope.record.timing, scope.among()),
        bounds.at(&series.params()),
    ) {
        (Some(slope), Ok(allowed)) => (slope, allowed),
        (_, Err(problem)) => return error(problem),
        (None, _) => return error(format!("`{name}` was not measured at every size")),
    };
    let (status, reading) = match read(&slope, allowed, !metric.is_sampled()) {
        (GateStatus::Pass, _) if metric.is_nearly_exact() => read_last_step(&slope, allowed),
        verdict => verdict,
    };
    let values = series.cells.iter().filter_map(|cell| metric.of(cell)).map(|it| metric.show(it));
    let message = format!(
        "{name} over {} has {reading}, and must be {}; it reads {}",
        series.axis,
        allowed.describe(exact),
        values.format(" → "),
    );
    let largest = series.cells.last().and_then(|cell| cell.counter_details.get(name));
    let behind = match (metric.declared.labels, &series.cells[..], &series.sizes[..]) {
        (LabelKind::Function, [.., small, large], [.., from, to]) => {
            blame::outgrowing([small, large], to / from, allowed.high)
        }
        _ => largest.map(|detail| label_changes::most_frequent(detail, 5)).unwrap_or_default(),
    };
    Finding { behind, ..Finding::new(status, series.name(), message) }
}

/// Quadratic work with a small constant, such as copying, shows only at the largest sizes, where a
/// fit over all of them dilutes it. Without noise, that one step can be held to the limit too.
fn read_last_step(slope: &Slope, allowed: Allowed) -> (GateStatus, String) {
    let last = &slope.segments[slope.segments.len() - 1];
    let reading =
        format!("slope {} from {} to {}", exponent(last.slope), exact(last.from), exact(last.to));
    let is_over = last.slope > allowed.high + SEARCH_PRECISION;
    (if is_over { GateStatus::Fail } else { GateStatus::Pass }, reading)
}

/// The heavier of the plain slope's verdict and, against the upper limit, the net exponent's.
fn read(slope: &Slope, allowed: Allowed, is_exact: bool) -> (GateStatus, String) {
    let figure = |value, ci: Option<[f64; 2]>| match ci {
        _ if is_exact => exponent(value),
        Some(ci) => format!("{} ({})", exponent(value), span(ci, exponent)),
        None => format!("{} (one run)", exponent(value)),
    };
    let plain = (allowed.judge(slope.ci), format!("slope {}", figure(slope.slope, slope.ci)));
    let Some(net) = slope.net.as_ref().filter(|_| allowed.high.is_finite()) else { return plain };
    let ceiling = Allowed { low: f64::NEG_INFINITY, high: allowed.high + SEARCH_PRECISION };
    let status = match ceiling.judge(net.ci) {
        // More runs cannot narrow the rounding of whole numbers.
        GateStatus::Inconclusive if is_exact => GateStatus::Pass,
        status => status,
    };
    if status <= plain.0 {
        return plain;
    }
    (status, format!("exponent {} net of fixed cost", figure(net.exponent, net.ci)))
}
