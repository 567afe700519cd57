//! The ratio of two cells that were timed apart.

use evidence_model::metric::{Figure, Metric};
use evidence_model::{Cell, Part, Ratio, Verdict};
use statrs::statistics::Statistics;

use super::bounds::{LogRatio, is_comparable, log_of_p50s};
use super::parts::PART_MARGIN;
use crate::interval::{Confidence, student};

/// The median and the total are each judged with Welch's interval on the runs' logarithms.
pub fn unpaired(baseline: &Cell, variant: &Cell, margin: f64, among: usize) -> Option<Ratio> {
    let cells = [baseline, variant];
    if !cells.into_iter().all(is_comparable) {
        return None;
    }
    let alpha = Confidence::SINGLE.alpha / among.max(1) as f64;
    let median = welch(cells, Figure::P50, alpha * 0.9).centred_on(log_of_p50s(cells));
    let mut ratio = median.judged(baseline.runs.len().min(variant.runs.len()), margin);
    let total = welch(cells, Figure::Mean, alpha * 0.1);
    if ratio.verdict != Verdict::Slower && total.verdict(margin.max(PART_MARGIN)) == Verdict::Slower
    {
        (ratio.verdict, ratio.detectable, ratio.open) = (Verdict::Slower, None, None);
        ratio.moved.extend(total.of_part(Part::Total));
    }
    Some(ratio)
}

fn welch(cells: [&Cell; 2], figure: Figure, alpha: f64) -> LogRatio {
    let metric = Metric::from(figure);
    let logs =
        |cell: &Cell| cell.runs.iter().filter_map(|run| metric.of_run(run)).map(f64::ln).collect();
    let sides: [Vec<f64>; 2] = cells.map(logs);
    let [before, after] =
        sides.each_ref().map(|side| (side.mean(), side.variance() / side.len() as f64));
    let (shift, variance) = (after.0 - before.0, before.1 + after.1 + f64::EPSILON.powi(2));
    let freedom = variance.powi(2)
        / (before.1.powi(2) / (sides[0].len() as f64 - 1.0)
            + after.1.powi(2) / (sides[1].len() as f64 - 1.0));
    let has_spread = sides.iter().all(|side| side.len() > 1);
    let reach = has_spread.then(|| student(freedom.min(1e3) as usize, alpha) * variance.sqrt());
    LogRatio { estimate: shift, ci: reach.map(|reach| [shift - reach, shift + reach]) }
}
