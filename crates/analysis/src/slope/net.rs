//! The exponent `p` in `fixed + scale * size^p`. A plain fit hides growth behind fixed cost:
//! quadratic work that only reaches ten times the start-up cost fits as 0.52.

use evidence_model::NetExponent;

use crate::interval::{Confidence, interval};

const LARGEST_EXPONENT: f64 = 6.0;

/// How much a metric must grow before the shape of its growth can be told from noise or rounding.
pub(super) const LEAST_GROWTH: f64 = 2.0;
/// The same for a large count that repeats to within a fraction of a percent.
pub(crate) const LEAST_GROWTH_WITHOUT_NOISE: f64 = 1.1;

fn grows_by(factor: f64, values: &[f64]) -> bool {
    values[values.len() - 1] >= factor * values[0]
}

/// Counts are whole numbers, so rounding can pose as curvature: the interval moves the inner
/// values by their `uncertainty` each way. A count that stands still between two sizes is a staircase, such as
/// `ceil(n / 500)`, and has no exponent.
pub(super) fn of_single_values(
    sizes: &[f64],
    counts: &[f64],
    least_growth: f64,
    uncertainty: impl Fn(f64) -> f64,
) -> Option<NetExponent> {
    if !grows_by(least_growth, counts) || !counts.is_sorted_by(|a, b| a < b) {
        return None;
    }
    let moved = |by: f64| {
        let mut counts = counts.to_vec();
        counts[1..sizes.len() - 1].iter_mut().for_each(|count| *count += by * uncertainty(*count));
        exponent(sizes, &counts)
    };
    let exponent = moved(0.0);
    Some(NetExponent { exponent, ci: Some([moved(1.0).min(exponent), moved(-1.0).max(exponent)]) })
}

pub(super) fn of_rounds(
    sizes: &[f64],
    values: &[f64],
    rounds: &[Vec<f64>],
    confidence: Confidence,
) -> Option<NetExponent> {
    if !grows_by(LEAST_GROWTH, values) {
        return None;
    }
    // Noise throws an exponent far upwards. The share of the growth that is reached by the
    // last size but one carries the same information and has tame, nearly symmetric noise.
    let step = sizes[sizes.len() - 1] / sizes[sizes.len() - 2];
    let shares: Vec<f64> = rounds.iter().map(|round| step.powf(-exponent(sizes, round))).collect();
    let from_share = |share: f64| (-share.max(0.0).log(step)).clamp(0.0, LARGEST_EXPONENT);
    let exponent = exponent(sizes, values);
    let ci = interval(&shares, confidence)
        .map(|[low, high]| [from_share(high).min(exponent), from_share(low).max(exponent)]);
    Some(NetExponent { exponent, ci })
}

/// Least squares on the values' logarithms, so that sizes whose growth is lost in the fixed cost
/// tell only that cost. The scale has a closed form; the other two are searched.
fn exponent(sizes: &[f64], values: &[f64]) -> f64 {
    let largest = sizes[sizes.len() - 1];
    let logs: Vec<f64> = values.iter().map(|value| value.ln()).collect();
    let span = logs[logs.len() - 1] - logs[0];
    let misfit = |exponent: f64| {
        let growth: Vec<f64> = sizes.iter().map(|size| (size / largest).powf(exponent)).collect();
        let with_fixed = |log_fixed: f64| {
            let fixed = log_fixed.exp();
            let gaps = growth.iter().zip(&logs).map(|(part, log)| log - (fixed + part).ln());
            let (sum, squares) = gaps.fold((0.0, 0.0), |(s, q), gap| (s + gap, q + gap * gap));
            squares - sum * sum / logs.len() as f64
        };
        minimise(-span.max(0.0) - 9.0, 3.0, with_fixed).1
    };
    (minimise(0.0, LARGEST_EXPONENT, misfit).0 * 1e3).round() / 1e3
}

/// Golden-section search: where the least cost lies, and that cost. Ties go to the lower end.
fn minimise(mut low: f64, mut high: f64, cost: impl Fn(f64) -> f64) -> (f64, f64) {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let probe = |at: f64| (at, cost(at));
    let mut left = probe(high - GOLDEN * (high - low));
    let mut right = probe(low + GOLDEN * (high - low));
    while high - low > 5e-4 {
        if left.1 <= right.1 + 1e-13 {
            (high, right) = (right.0, left);
            left = probe(high - GOLDEN * (high - low));
        } else {
            (low, left) = (left.0, right);
            right = probe(low + GOLDEN * (high - low));
        }
    }
    left
}
