//! Intervals for the centre of independent values: one value for each run, pair or round.
//!
//! With enough values the interval is a pair of order statistics, which assumes nothing about
//! their distribution. A handful of values cannot reach the confidence that way, so there it is
//! the overlap of Student's interval and a trimmed one that survives an outlier.

use std::cell::RefCell;
use std::collections::HashMap;

use evidence_model::Timing;
use evidence_model::quantile::{median, sorted};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};
use statrs::function::factorial::ln_binomial;

/// The fewest rounds after which a sequential run may stop.
pub const FIRST_LOOK: usize = 5;
/// Sequential runs use the small-sample intervals up to this many values.
const LAST_SMALL_LOOK: usize = 20;
/// The share of a sequential run's error that the small-sample looks spend between them.
const SMALL_LOOK_SHARE: f64 = 0.4;

#[derive(Clone, Copy, Debug)]
pub struct Confidence {
    /// The chance that the interval misses.
    pub alpha: f64,
    /// Whether it must hold at every look, however the run decides to stop.
    pub sequential: bool,
}

impl Confidence {
    pub const SINGLE: Self = Self { alpha: 0.05, sequential: false };

    /// 95% for `intervals` intervals at once (Bonferroni).
    pub fn jointly(intervals: usize, timing: Timing) -> Self {
        Self { alpha: Self::SINGLE.alpha / intervals.max(1) as f64, sequential: timing.sequential }
    }

    /// For one of several intervals that divide the error between them.
    pub fn share(self, share: f64) -> Self {
        Self { alpha: self.alpha * share, ..self }
    }
}

/// None with fewer than two values. The interval always holds the values' median.
pub fn interval(values: &[f64], Confidence { alpha, sequential }: Confidence) -> Option<[f64; 2]> {
    let n = values.len();
    if n < 2 {
        return None;
    }
    let sorted = sorted(values);
    let without = |outliers: usize| [sorted[outliers], sorted[n - 1 - outliers]];
    let [low, high] = if sequential && n >= FIRST_LOOK {
        let ranks = anytime_outliers(n, alpha * (1.0 - SMALL_LOOK_SHARE)).map(without);
        // Look n spends 1 / (n (n - 1)), scaled so that all looks spend at most their share.
        let spent = alpha * SMALL_LOOK_SHARE * (FIRST_LOOK - 1) as f64 / (n * (n - 1)) as f64;
        match ranks {
            Some(ranks) if n > LAST_SMALL_LOOK => ranks,
            Some(ranks) => overlap(ranks, small_sample(&sorted, spent)),
            None => small_sample(&sorted, spent),
        }
    } else {
        let outliers = fixed_outliers(n, alpha).filter(|outliers| *outliers > 0);
        outliers.map_or_else(|| small_sample(&sorted, alpha), without)
    };
    let centre = median(&sorted);
    Some([low.min(centre), high.max(centre)])
}

/// The same, but never narrower than the sign test's plain 95% interval, which for up to eight
/// values is their whole range. The small-sample intervals assume symmetric noise, and the trimmed
/// one has no width when most values tie, as they do when a process is either lucky or not.
pub(crate) fn robust_interval(values: &[f64], confidence: Confidence) -> Option<[f64; 2]> {
    let [low, high] = interval(values, confidence)?;
    if values.len() > LAST_SMALL_LOOK {
        return Some([low, high]);
    }
    let outliers = fixed_outliers(values.len(), Confidence::SINGLE.alpha).unwrap_or(0);
    let sorted = sorted(values);
    Some([low.min(sorted[outliers]), high.max(sorted[sorted.len() - 1 - outliers])])
}

/// The same for positive values whose noise is relative.
pub fn log_interval(values: &[f64], confidence: Confidence) -> Option<[f64; 2]> {
    let logs: Vec<f64> = values.iter().map(|value| value.ln()).collect();
    Some(interval(&logs, confidence)?.map(finite_exp))
}

/// Half the width of Student's interval for the mean of two or more values.
pub(crate) fn reach_of_mean(values: &[f64], alpha: f64) -> f64 {
    let [low, high] = trimmed_t(&sorted(values), 0, alpha);
    (high - low) / 2.0
}

/// A result holds no infinity, however wide an interval is.
pub(crate) fn finite_exp(log: f64) -> f64 {
    log.clamp(-60.0, 60.0).exp()
}

fn overlap(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].max(b[0]), a[1].min(b[1])]
}

fn small_sample(sorted: &[f64], alpha: f64) -> [f64; 2] {
    match sorted.len() / 5 {
        0 => trimmed_t(sorted, 0, alpha),
        trim => overlap(trimmed_t(sorted, 0, alpha / 2.0), trimmed_t(sorted, trim, alpha / 2.0)),
    }
}

/// Tukey and McLaughlin's interval for the mean without `trim` values at each end.
fn trimmed_t(sorted: &[f64], trim: usize, alpha: f64) -> [f64; 2] {
    let kept = &sorted[trim..sorted.len() - trim];
    let count = kept.len() as f64;
    let centre = kept.iter().sum::<f64>() / count;
    let winsorised = sorted.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1]));
    let mean = winsorised.clone().sum::<f64>() / sorted.len() as f64;
    let squares: f64 = winsorised.map(|value| (value - mean).powi(2)).sum();
    let reach = student(kept.len() - 1, alpha) * (squares / (count * (count - 1.0))).sqrt();
    [centre - reach, centre + reach]
}

/// Student's two-sided critical value. It takes a search, and a result asks for the same few often.
pub(crate) fn student(freedom: usize, alpha: f64) -> f64 {
    thread_local!(static KNOWN: RefCell<HashMap<(usize, u64), f64>> = RefCell::default());
    let search = || {
        let distribution =
            StudentsT::new(0.0, 1.0, freedom.max(1) as f64).expect("a positive freedom");
        distribution.inverse_cdf(1.0 - alpha / 2.0)
    };
    KNOWN.with_borrow_mut(|known| *known.entry((freedom, alpha.to_bits())).or_insert_with(search))
}

/// The most values that may be left out at each end, by the sign test.
fn fixed_outliers(n: usize, alpha: f64) -> Option<usize> {
    let signs = Binomial::new(0.5, n as u64).expect("a half is a probability");
    (0..n / 2).take_while(|&k| 2.0 * signs.cdf(k as u64) <= alpha).last()
}

/// The same at every `n` at once. Mixing the signs' likelihood ratio over a uniform prior gives
/// the martingale 2^n / ((n + 1) C(n, k)), which ever reaches 1 / alpha with chance alpha (Ville).
fn anytime_outliers(n: usize, alpha: f64) -> Option<usize> {
    let ceiling = n as f64 * 2f64.ln() - ((n + 1) as f64).ln() + alpha.ln();
    (0..n / 2).take_while(|&k| ln_binomial(n as u64, k as u64) <= ceiling).last()
}
