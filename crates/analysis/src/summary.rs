//! One cell's times in a few figures.

use evidence_model::metric::{Figure, Metric};
use evidence_model::{Cell, Run, TimeSummary, Timing};
use hdrhistogram::Histogram;

use crate::interval::{Confidence, log_interval, reach_of_mean};

/// Below this many samples the nearest-rank p95 is the maximum.
const SAMPLES_FOR_P95: usize = 20;

/// Works out each cell's summary from its runs. It is the last step in making a record.
pub fn summarise_cells(cells: &mut [Cell], timing: Option<Timing>) {
    let confidence = timing.map_or(Confidence::SINGLE, |timing| Confidence::jointly(1, timing));
    for cell in cells {
        cell.time_ns = summarise(cell, confidence);
        let timed_peaks = cell.runs.iter().filter_map(|run| run.peak_rss_bytes);
        cell.peak_rss_bytes = timed_peaks.chain(cell.counted_peaks_bytes.iter().copied()).max();
    }
}

pub fn summarise(cell: &Cell, confidence: Confidence) -> Option<TimeSummary> {
    let min = cell.samples().reduce(f64::min)?;
    let max = cell.samples().reduce(f64::max)?;
    // Counting in 2048ths of the minimum keeps the histogram small at any scale.
    let ticks = |ns: f64| (ns / min * 2048.0).min(1e18) as u64;
    let mut histogram = Histogram::<u64>::new_with_max(ticks(max).max(2), 3).ok()?;
    cell.samples().for_each(|ns| histogram.saturating_record(ticks(ns)));
    let samples = histogram.len() as usize;
    // The histogram names a bucket; the figure is a real sample from it.
    let percentile = |quantile: f64| {
        let top = histogram.value_at_quantile(quantile);
        cell.samples().filter(|ns| ticks(*ns) <= top).fold(min, f64::max)
    };
    let (p50, p95) = (percentile(0.5), percentile(0.95));
    let mean = (cell.samples().sum::<f64>() / samples as f64).clamp(min, max);
    let interval = |of_each_run: Figure, figure: f64, quantile: Option<f64>| {
        let metric = Metric::from(of_each_run);
        let each: Vec<f64> = cell.runs.iter().filter_map(|run| metric.of_run(run)).collect();
        let [low, high] = log_interval(&each, confidence)?;
        let [least, most] = quantile.map_or([figure; 2], |quantile| {
            // When runs are skewed, as by bursts of load, a percentile of all samples lies off the
            // centre of the runs' own. How each run's share below it varies covers that (Woodruff).
            let below = |run: &Run| {
                run.samples_ns.iter().filter(|ns| **ns <= figure).count() as f64
                    / run.samples_ns.len() as f64
            };
            let reach =
                reach_of_mean(&cell.runs.iter().map(below).collect::<Vec<_>>(), confidence.alpha);
            [quantile - reach, quantile + reach].map(|end: f64| percentile(end.clamp(0.0, 1.0)))
        });
        Some([low.min(least).floor(), high.max(most).ceil()])
    };
    Some(TimeSummary {
        min,
        p50,
        p95,
        max,
        mean,
        p50_ci: interval(Figure::P50, p50, Some(0.5)),
        p95_ci: interval(Figure::P95, p95, Some(0.95)),
        mean_ci: interval(Figure::Mean, mean, None),
        samples,
        p95_is_max: samples < SAMPLES_FOR_P95,
    })
}
