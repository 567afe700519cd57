//! The ratio of each part of two cells' times: the median, the total, the tail and each input.
//!
//! Every part gives one value for each round that both cells ran in. Rounds are independent, since
//! each has fresh processes, and drift cancels within one.

use std::collections::HashMap;

use evidence_model::quantile::{median, nearest_rank};
use evidence_model::{Cell, Run};
use itertools::Itertools;

use super::bounds::LogRatio;
use crate::interval::{Confidence, FIRST_LOOK, robust_interval};

/// The total, the tail and a single input are noisier than the median and have more ways to move
/// by chance, so only a change of this share counts for them.
pub(crate) const PART_MARGIN: f64 = 0.10;
/// With fewer samples than this, a run has no p95 and may well miss a rare slow call.
const SAMPLES_FOR_TAIL: usize = 20;
/// Only the inputs that changed by the most time get an interval.
const INPUTS_EXAMINED: usize = 8;

/// The runs of two cells in the rounds that both had. Each pair is baseline, then variant.
pub(super) struct Rounds<'a> {
    runs: Vec<[&'a Run; 2]>,
    /// One if the cells do not have the same inputs, which then cannot be paired.
    pub inputs: usize,
}

impl<'a> Rounds<'a> {
    pub fn shared_by([baseline, variant]: [&'a Cell; 2]) -> Self {
        let before: HashMap<_, _> = baseline.runs.iter().map(|run| (run.round, run)).collect();
        let runs = variant.runs.iter().filter_map(|run| Some([*before.get(&run.round)?, run]));
        let runs = runs.collect_vec();
        let inputs = |run: &Run| {
            let count = run.inputs.iter().max().map_or(1, |last| last.saturating_add(1));
            let is_whole = run.inputs.len() == run.samples_ns.len() && count <= run.inputs.len();
            if is_whole { count } else { 1 }
        };
        let inputs = runs.iter().flatten().map(|run| inputs(run)).all_equal_value().unwrap_or(1);
        Self { runs, inputs }
    }

    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// For each round, the ratio of the two runs' medians, with all inputs taken together.
    pub fn logs_of_medians(&self) -> Vec<f64> {
        let logs = self.runs.iter().map(|pair| log_ratio(pair.map(|run| median(&run.samples_ns))));
        logs.collect()
    }

    /// For each round and each input, its median time on both sides.
    pub fn by_input(&self) -> Vec<Vec<[f64; 2]>> {
        let medians = |run: &Run| {
            let mut samples = vec![Vec::new(); self.inputs];
            run.inputs
                .iter()
                .zip(&run.samples_ns)
                .for_each(|(input, ns)| samples[*input].push(*ns));
            // The engine runs whole cycles of the inputs, but an edited file may lack one.
            let or_all =
                |own: &Vec<f64>| median(if own.is_empty() { &run.samples_ns } else { own });
            samples.iter().map(or_all).collect_vec()
        };
        let rounds = self.runs.iter().map(|pair| pair.map(medians));
        rounds.map(|[old, new]| old.into_iter().zip(new).map(Into::into).collect()).collect()
    }

    /// The total's interval always holds the quotient of the means of all samples. One rare slow
    /// call therefore keeps it open, however few of the rounds it fell in.
    pub fn total(&self, confidence: Confidence) -> LogRatio {
        let mean = |samples: &Vec<f64>| samples.iter().sum::<f64>() / samples.len() as f64;
        let mut groups = self.grouped(SAMPLES_FOR_TAIL);
        if groups.len() < FIRST_LOOK {
            groups = self.grouped(1);
        }
        let logs = groups.iter().map(|group| log_ratio(group.each_ref().map(mean))).collect_vec();
        let all = [0, 1].map(|side| {
            self.runs.iter().flat_map(|pair| &pair[side].samples_ns).copied().collect()
        });
        of_logs(&logs, confidence).centred_on(log_ratio(all.each_ref().map(mean)))
    }

    /// None until there are samples enough for it.
    pub fn tail(&self, confidence: Confidence) -> Option<LogRatio> {
        let p95 = |samples: Vec<f64>| nearest_rank(&samples, 0.95);
        let logs = self.grouped(SAMPLES_FOR_TAIL).into_iter().map(|it| log_ratio(it.map(p95)));
        Some(logs.collect_vec())
            .filter(|logs| logs.len() >= FIRST_LOOK)
            .map(|it| of_logs(&it, confidence))
    }

    /// The samples of consecutive rounds, joined until both sides have at least `least`.
    fn grouped(&self, least: usize) -> Vec<[Vec<f64>; 2]> {
        let (mut groups, mut open) = (Vec::new(), [Vec::new(), Vec::new()]);
        for pair in &self.runs {
            open.iter_mut().zip(pair).for_each(|(samples, run)| samples.extend(&run.samples_ns));
            if open.iter().all(|samples| samples.len() >= least) {
                groups.push(std::mem::take(&mut open));
            }
        }
        groups
    }
}

/// For each round, the median over the inputs of each input's own ratio.
pub(super) fn logs_over_inputs(by_input: &[Vec<[f64; 2]>]) -> Vec<f64> {
    let of_round =
        |inputs: &Vec<[f64; 2]>| median(&inputs.iter().copied().map(log_ratio).collect_vec());
    by_input.iter().map(of_round).collect()
}

/// The inputs that gained most time, each with its ratio. They share `confidence` with all others.
pub(super) fn slowest_inputs(
    by_input: &[Vec<[f64; 2]>],
    confidence: Confidence,
) -> Vec<(usize, LogRatio)> {
    let inputs = by_input.first().map_or(0, Vec::len);
    let each = |input: usize, value: fn([f64; 2]) -> f64| {
        by_input.iter().map(|it| value(it[input])).collect_vec()
    };
    let slower = (0..inputs).filter(|input| median(&each(*input, log_ratio)) > PART_MARGIN.ln_1p());
    let gains = slower.map(|input| (input, median(&each(input, |[old, new]| new - old))));
    let largest =
        gains.k_largest_by(INPUTS_EXAMINED, |a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
    let confidence = confidence.share(1.0 / inputs.max(1) as f64);
    largest.map(|(input, _)| (input, of_logs(&each(input, log_ratio), confidence))).collect()
}

pub(super) fn of_logs(logs: &[f64], confidence: Confidence) -> LogRatio {
    LogRatio { estimate: median(logs), ci: robust_interval(logs, confidence) }
}

fn log_ratio([baseline, variant]: [f64; 2]) -> f64 {
    (variant / baseline).ln()
}
