//! How a metric grows along an axis.

mod net;

use std::collections::BTreeMap;

use evidence_harness::spec::Filter;
use evidence_model::grid::{Series, series};
use evidence_model::metric::{Figure, Metric};
use evidence_model::power_law::{MIN_SIZES, PowerLaw};
use evidence_model::{Cell, Growth, NetExponent, Record, Rules, Segment, Slope, Timing};
use itertools::Itertools;

use crate::interval::{Confidence, interval};
pub(crate) use net::LEAST_GROWTH_WITHOUT_NOISE;

/// The slopes of time and of every tracked counter, over every axis that has enough sizes.
pub(crate) fn all(record: &Record, rules: &Rules) -> Vec<Slope> {
    let mut slopes = Vec::new();
    for axis in rules.size_axes() {
        for series in series(&record.cells, axis, &Filter::default()) {
            let counters = record.tracked(series.cells[0], rules).map(|(metric, _)| metric);
            let metrics = [Figure::Time.into()].into_iter().chain(counters);
            slopes.extend(metrics.filter_map(|metric| fit(&series, metric, record.timing, 1)));
        }
    }
    slopes
}

/// None unless the metric was measured at every size, and there are enough sizes. The interval
/// shares its error with `among` others.
pub fn fit(series: &Series, metric: Metric, timing: Option<Timing>, among: usize) -> Option<Slope> {
    let sizes = &series.sizes;
    let measured = series.cells.iter().map(|cell| metric.of(cell).filter(|_| cell.is_ok()));
    let values = positive(measured.collect::<Option<_>>().filter(|_| sizes.len() >= MIN_SIZES)?);
    let slope = PowerLaw::through(sizes, &values).slope;
    let least_growth =
        if metric.is_nearly_exact() { LEAST_GROWTH_WITHOUT_NOISE } else { net::LEAST_GROWTH };
    let (ci, net) = match timing.filter(|_| metric.is_sampled()) {
        None => (
            Some([slope; 2]),
            net::of_single_values(sizes, &values, least_growth, |value| uncertainty(metric, value)),
        ),
        Some(timing) => {
            let confidence = Confidence::jointly(among, timing);
            let rounds = complete_rounds(series, metric);
            let each: Vec<f64> =
                rounds.iter().map(|round| PowerLaw::through(sizes, round).slope).collect();
            let ci =
                interval(&each, confidence).map(|[low, high]| [low.min(slope), high.max(slope)]);
            (ci, net::of_rounds(sizes, &values, &rounds, confidence))
        }
    };
    let segments = sizes.windows(2).zip(values.windows(2)).map(|(ends, values)| Segment {
        from: ends[0],
        to: ends[1],
        slope: PowerLaw::through(ends, values).slope,
    });
    Some(Slope {
        variant: series.variant().into(),
        params: series.params(),
        metric: metric.name.into(),
        axis: series.axis.into(),
        slope,
        ci,
        // Fixed cost flattens the plain slope, so the net exponent names the growth better.
        class: Growth::of(net.as_ref().map_or(slope, plainest_exponent)),
        segments: segments.collect(),
        net,
    })
}

/// How far a value that was not sampled may be off. A count is only rounded to a whole number,
/// while instructions and peaks of memory depend on where an allocator or a collector happened to
/// stand.
fn uncertainty(metric: Metric, value: f64) -> f64 {
    match metric.is_counter() {
        true if metric.is_nearly_exact() => value * 0.01,
        true => 1.0,
        false => value * 0.1,
    }
}

/// Zero has no logarithm, so a series with a zero is fitted on its values plus one.
fn positive(values: Vec<f64>) -> Vec<f64> {
    if values.contains(&0.0) { values.iter().map(|value| value + 1.0).collect() } else { values }
}

/// A net exponent of times is noisy. Where it is close to a whole number that its interval holds,
/// such as 2.2 between 1.9 and 2.5, that number names the growth.
fn plainest_exponent(net: &NetExponent) -> f64 {
    let whole = net.exponent.round().max(1.0);
    let is_held = net.ci.is_some_and(|[low, high]| (low..=high).contains(&whole));
    if is_held && (net.exponent - whole).abs() < 0.3 { whole } else { net.exponent }
}

/// The metric at each size, for each round that visited all the sizes.
fn complete_rounds(series: &Series, metric: Metric) -> Vec<Vec<f64>> {
    let by_round = |cell: &Cell| -> BTreeMap<usize, f64> {
        cell.runs.iter().filter_map(|run| Some((run.round, metric.of_run(run)?))).collect()
    };
    let cells = series.cells.iter().map(|cell| by_round(cell)).collect_vec();
    let round = |round| cells.iter().map(|runs| runs.get(round).copied()).collect::<Option<_>>();
    cells[0].keys().filter_map(round).map(positive).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_exponent_names_the_growth_only_when_it_is_near_and_not_ruled_out() {
        let named = |exponent, ci| plainest_exponent(&NetExponent { exponent, ci });
        assert_eq!(named(2.2, Some([1.9, 2.5])), 2.0);
        assert_eq!(named(1.2, Some([1.1, 1.3])), 1.2);
        assert_eq!(named(1.5, Some([0.8, 2.2])), 1.5);
        assert_eq!(named(1.2, None), 1.2);
    }
}
