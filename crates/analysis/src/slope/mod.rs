//! How a metric grows along an axis.

mod net;

use evidence_harness::spec::Filter;
use itertools::Itertools;

use crate::comparison::by_round;
use crate::grid::{Series, series};
use crate::interval::{Confidence, interval};
use crate::metric::{Metric, TIME};
use crate::{Growth, LaneResult, Segment, Slope, Timing};

pub const MIN_SIZES: usize = 3;

impl Growth {
    pub fn of(slope: f64) -> Self {
        match slope {
            ..0.15 => Self::Constant,
            ..0.85 => Self::SubLinear,
            ..=1.15 => Self::Linear,
            ..1.85 => Self::SuperLinear,
            ..=2.15 => Self::Quadratic,
            _ => Self::SuperQuadratic,
        }
    }
}

/// The slopes of time and of every counter, over every axis that has enough sizes.
pub(crate) fn all(result: &LaneResult) -> Vec<Slope> {
    let mut slopes = Vec::new();
    for axis in result.rules.axes.keys() {
        for series in series(&result.cells, axis, &Filter::default()) {
            let counters = series.cells[0]
                .counter_details
                .iter()
                .filter(|(name, it)| result.rules.tracks(name, it.source))
                .map(|it| it.0.as_str());
            let metrics = [TIME].into_iter().chain(counters);
            slopes.extend(metrics.filter_map(|metric| fit(&series, metric, result.timing)));
        }
    }
    slopes
}

/// None unless the metric was measured at every size, and there are enough sizes.
pub fn fit(series: &Series, name: &str, timing: Option<Timing>) -> Option<Slope> {
    let (metric, sizes) = (Metric::named(name), &series.sizes);
    let measured = series.cells.iter().map(|cell| metric.of(cell).filter(|_| cell.is_ok()));
    let values = positive(measured.collect::<Option<_>>().filter(|_| sizes.len() >= MIN_SIZES)?);
    let slope = line(sizes, &values).slope;
    let (ci, net) = match timing.filter(|_| !metric.is_counter()) {
        None => (Some([slope; 2]), net::of_counts(sizes, &values)),
        Some(timing) => {
            let confidence = Confidence::jointly(1, timing);
            let rounds = complete_rounds(series, metric);
            let each: Vec<f64> = rounds.iter().map(|round| line(sizes, round).slope).collect();
            let ci =
                interval(&each, confidence).map(|[low, high]| [low.min(slope), high.max(slope)]);
            (ci, net::of_rounds(sizes, &values, &rounds, confidence))
        }
    };
    let segments = sizes.windows(2).zip(values.windows(2)).map(|(ends, values)| Segment {
        from: ends[0],
        to: ends[1],
        slope: line(ends, values).slope,
    });
    Some(Slope {
        variant: series.variant().into(),
        params: series.params(),
        metric: name.into(),
        axis: series.axis.into(),
        slope,
        ci,
        class: Growth::of(slope),
        segments: segments.collect(),
        net,
    })
}

/// Zero has no logarithm, so a series with a zero is fitted on its values plus one.
fn positive(values: Vec<f64>) -> Vec<f64> {
    if values.contains(&0.0) { values.iter().map(|value| value + 1.0).collect() } else { values }
}

/// The metric at each size, for each round that visited all the sizes.
fn complete_rounds(series: &Series, metric: Metric) -> Vec<Vec<f64>> {
    let cells = series.cells.iter().map(|cell| by_round(cell, metric)).collect_vec();
    let round = |round| cells.iter().map(|runs| runs.get(round).copied()).collect::<Option<_>>();
    cells[0].keys().filter_map(round).map(positive).collect()
}

/// A straight line on log-log axes.
pub struct Line {
    pub slope: f64,
    centre: (f64, f64),
}

impl Line {
    pub fn at(&self, size: f64) -> f64 {
        (self.centre.1 + self.slope * (size.ln() - self.centre.0)).exp()
    }
}

/// The least-squares line through positive values at distinct positive sizes.
pub fn line(sizes: &[f64], values: &[f64]) -> Line {
    let mean_log = |all: &[f64]| all.iter().map(|one| one.ln()).sum::<f64>() / all.len() as f64;
    let centre = (mean_log(sizes), mean_log(values));
    let (mut covariance, mut variance) = (0.0, f64::MIN_POSITIVE);
    for (size, value) in sizes.iter().zip(values) {
        let across = size.ln() - centre.0;
        covariance += across * (value.ln() - centre.1);
        variance += across * across;
    }
    // Rounding makes an exact 1 or 0 come out exact, which `equals` and readers both expect.
    Line { slope: (covariance / variance * 1e9).round() / 1e9 + 0.0, centre }
}
