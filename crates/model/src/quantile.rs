//! The definitions of the median and of percentiles that every figure uses.

pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The middle value, or the mean of the middle two. `values` must not be empty.
pub fn median(values: &[f64]) -> f64 {
    let sorted = sorted(values);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// The smallest value that at least the share `quantile` of all values do not exceed.
pub fn nearest_rank(values: &[f64], quantile: f64) -> f64 {
    let rank = (quantile * values.len() as f64).ceil() as usize;
    *values.to_vec().select_nth_unstable_by(rank.max(1) - 1, f64::total_cmp).1
}
