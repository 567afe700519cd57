//! How many samples a run takes.

use std::time::Duration;

/// An operation shorter than this would mostly measure the reading of the clock, so it is batched.
const TOO_SHORT_NS: f64 = 500.0;
/// What a batch should take.
const BATCH_NS: f64 = 10_000.0;
/// Beyond this, effort is better spent on more runs, which are the independent unit.
const MOST_SAMPLES: usize = 64;
/// Five runs of these are enough for a p95.
const FEWEST_SAMPLES: usize = 4;
/// A sample this long is taken once a run, and refilling the caches is a small part of it.
pub(crate) const SLOW: Duration = Duration::from_millis(50);
const MOST_WARM_UP_SAMPLES: usize = 100_000;

/// One cell's effort in each run. It is fixed in the first round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace {
    pub batch: usize,
    /// How long one sample takes.
    pub sample: Duration,
    /// A multiple of the number of inputs, so that every run does the same work.
    pub samples: usize,
}

/// A first rough look at a cell, from samples that are not kept.
pub(crate) struct Probe {
    pub operation_ns: f64,
    pub inputs: usize,
    pub can_batch: bool,
    /// How long the subject took to start.
    pub start_up: Duration,
}

/// The pace of each variant at one point.
pub(crate) fn paces(probes: &[Probe], blocks: usize) -> Vec<Pace> {
    // Variants that are nearly as short get the same batch, or the clock would favour one.
    let batchable = probes.iter().filter(|probe| probe.can_batch).map(|probe| probe.operation_ns);
    let shortest = batchable.fold(f64::INFINITY, f64::min).max(10.0);
    let shared_batch = if shortest < TOO_SHORT_NS { (BATCH_NS / shortest) as usize } else { 1 };
    let pace = |probe: &Probe| {
        let batched = probe.can_batch && probe.operation_ns < 4.0 * TOO_SHORT_NS;
        let batch = if batched { shared_batch } else { 1 };
        let sample = Duration::from_nanos((probe.operation_ns.max(1.0) * batch as f64) as u64);
        // A run that is costly to start is worth more samples.
        let length =
            (probe.start_up / 2).clamp(Duration::from_millis(8), Duration::from_millis(100));
        let fewest = if sample < SLOW { blocks.max(FEWEST_SAMPLES) } else { 1 };
        let samples = (length.div_duration_f64(sample) as usize).clamp(fewest, MOST_SAMPLES);
        Pace { batch, sample, samples: samples.next_multiple_of(probe.inputs) }
    };
    probes.iter().map(pace).collect()
}

impl Pace {
    /// Samples that fill `length`, besides the one that each block discards.
    pub fn warm_up(self, length: Duration) -> usize {
        (length.div_duration_f64(self.sample) as usize).min(MOST_WARM_UP_SAMPLES)
    }

    /// Which of the run's samples fall in `block`. A slow cell has none in some blocks, and in
    /// which ones moves on with the round.
    pub fn share(self, block: usize, blocks: usize, round: usize) -> usize {
        self.samples / blocks + usize::from((block + round) % blocks < self.samples % blocks)
    }
}

/// A run is split into blocks, between which the other variants take their turns. With up to six
/// variants there is one block for each position that a variant can have.
pub(crate) fn blocks(variants: usize) -> usize {
    match variants {
        1 => 1,
        2..=6 => variants,
        _ => 4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_operations_share_a_batch_and_runs_cover_whole_cycles_of_inputs() {
        let probe = |operation_ns| Probe {
            operation_ns,
            inputs: 3,
            can_batch: true,
            start_up: Duration::ZERO,
        };
        let paces = paces(&[probe(490.0), probe(510.0), probe(2e9)], 3);
        assert_eq!(
            paces.iter().map(|it| (it.batch, it.samples)).collect::<Vec<_>>(),
            [(20, 66), (20, 66), (1, 3)]
        );
        assert_eq!((0..4).map(|block| paces[2].share(block, 4, 1)).sum::<usize>(), 3);
    }
}
