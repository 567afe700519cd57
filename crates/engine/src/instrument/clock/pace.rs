//! How many samples a run takes, and how many it discards first.
//!
//! A process keeps changing as it runs: its heap grows, a JIT goes on compiling, and a loaded
//! scheduler treats long bursts differently from short ones. So two cells whose times are at all
//! close get the very same pace, or the difference in pace would show as a difference in speed.

use std::time::Duration;

use itertools::Itertools;

/// An operation shorter than this would mostly measure the reading of the clock, so it is batched.
const TOO_SHORT_NS: f64 = 500.0;
/// What a batch should take.
const BATCH_NS: f64 = 10_000.0;
/// Cells share a pace unless a gap of this factor separates them. No bias comes near that.
const WIDE_GAP: f64 = 6.0;
/// Beyond this, effort is better spent on more runs, which are the independent unit.
const MOST_SAMPLES: usize = 64;
/// Five runs of these are enough for a p95.
const FEWEST_SAMPLES: usize = 4;
/// Every fresh worker repeats the same calls, so one whose every twentieth call is slow shows that
/// only in runs of this many. It gets them if they fit in `ROOM_FOR_TAIL`.
const SAMPLES_FOR_TAIL: usize = 24;
const ROOM_FOR_TAIL: Duration = Duration::from_millis(60);
/// How far a run may be lengthened in search of rare calls.
const LONGEST_RUN: (Duration, usize) = (Duration::from_secs(1), 256);
/// A sample this long is taken once a run, and refilling the caches is a small part of it.
pub(super) const SLOW: Duration = Duration::from_millis(50);
/// A command starts in a fresh process with cold caches anyway. From this length on, it gains too
/// little from a discarded sample before it to be worth that sample's time.
pub(super) const LONG_COMMAND: Duration = Duration::from_millis(5);
const MOST_WARM_UP_SAMPLES: usize = 100_000;

/// One cell's effort in each run. It is fixed in the first round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace {
    pub batch: usize,
    /// How long one sample of the slowest cell with this pace takes.
    pub sample: Duration,
    /// The samples that a fresh process discards.
    pub warm_up: usize,
    samples: usize,
}

/// How much longer than its pace a run should be, for a verdict that is still open.
#[derive(Clone, Copy)]
pub(crate) struct RunLength {
    /// A multiple of the usual number of samples.
    pub stretch: usize,
    pub least_samples: usize,
}

impl RunLength {
    pub const USUAL: Self = Self { stretch: 1, least_samples: 0 };
}

/// A first rough look at a cell, from samples that are not kept.
pub(super) struct Probe {
    pub operation_ns: f64,
    /// The operations after which its times stopped falling.
    pub operations_to_level_off: usize,
    pub can_batch: bool,
    pub is_stateful: bool,
    /// How long the subject took to start.
    pub start_up: Duration,
    /// The lane's `warmup`.
    pub least_warm_up: Duration,
}

/// Operations in each sample, for one that takes this long.
pub(super) fn batch_for(operation_ns: f64) -> usize {
    if operation_ns < TOO_SHORT_NS { (BATCH_NS / operation_ns.max(10.0)) as usize } else { 1 }
}

/// The pace of each cell at one point.
pub(super) fn paces(probes: &[Probe], blocks: usize) -> Vec<Pace> {
    let time = |index: usize| probes[index].operation_ns.max(1.0);
    let kind = |index: usize| probes[index].can_batch;
    let order = (0..probes.len())
        .sorted_by(|a, b| kind(*a).cmp(&kind(*b)).then(time(*a).total_cmp(&time(*b))));
    let order = order.collect_vec();
    let groups = order.chunk_by(|a, b| kind(*a) == kind(*b) && time(*b) < WIDE_GAP * time(*a));
    let paced = groups.flat_map(|group| {
        let pace = shared_pace(&group.iter().map(|index| &probes[*index]).collect_vec(), blocks);
        group.iter().map(move |index| (*index, pace))
    });
    paced.sorted_by_key(|(index, _)| *index).map(|(_, pace)| pace).collect()
}

/// `group` is in order from fastest to slowest.
fn shared_pace(group: &[&Probe], blocks: usize) -> Pace {
    let (fastest, slowest) = (group[0], group[group.len() - 1]);
    let batch = if fastest.can_batch { batch_for(fastest.operation_ns) } else { 1 };
    let sample_of =
        |probe: &Probe| Duration::from_nanos((probe.operation_ns.max(1.0) * batch as f64) as u64);
    let sample = sample_of(slowest);
    let fitting = |length: Duration| length.div_duration_f64(sample) as usize;

    // A run that is costly to start is worth more samples.
    let start_up = group.iter().map(|probe| probe.start_up).max().unwrap_or_default();
    let length = (start_up / 2).clamp(Duration::from_millis(8), Duration::from_millis(100));
    let fewest = match () {
        () if sample >= SLOW => 1,
        () if group.iter().any(|it| it.is_stateful)
            && fitting(ROOM_FOR_TAIL) >= SAMPLES_FOR_TAIL =>
        {
            SAMPLES_FOR_TAIL
        }
        () => blocks.max(FEWEST_SAMPLES),
    };
    let warm_up = |probe: &&Probe| {
        let asked_for = probe.least_warm_up.div_duration_f64(sample_of(probe)) as usize;
        asked_for.max(probe.operations_to_level_off / batch).min(MOST_WARM_UP_SAMPLES)
    };
    let warm_up = group.iter().map(warm_up).max().unwrap_or(0);
    Pace { batch, sample, warm_up, samples: fitting(length).clamp(fewest, MOST_SAMPLES) }
}

impl Pace {
    /// The samples of a run. They are whole cycles of the inputs, so that every run does the same
    /// work.
    pub fn samples(self, inputs: usize, length: RunLength) -> usize {
        let most = (LONGEST_RUN.0.div_duration_f64(self.sample) as usize).min(LONGEST_RUN.1);
        let wanted = self.samples.saturating_mul(length.stretch).max(length.least_samples);
        wanted.min(most).max(self.samples).next_multiple_of(inputs)
    }
}

/// A run is split into blocks, between which the other variants take their turns. With up to six
/// variants there is one block for each position that a variant can have.
pub(super) fn blocks(variants: usize) -> usize {
    match variants {
        1 => 1,
        2..=6 => variants,
        _ => 4,
    }
}

/// How many of a run's `samples` fall in `block`. A slow cell has none in some blocks, and in which
/// ones moves on with each visit.
pub(super) fn share(samples: usize, block: usize, blocks: usize, visit: usize) -> usize {
    samples / blocks + usize::from((block + visit) % blocks < samples % blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probe(operation_ns: f64) -> Probe {
        Probe {
            operation_ns,
            operations_to_level_off: 0,
            can_batch: true,
            is_stateful: true,
            start_up: Duration::ZERO,
            least_warm_up: Duration::ZERO,
        }
    }

    #[test]
    fn short_operations_share_a_batch_and_runs_cover_whole_cycles_of_inputs() {
        let paces = paces(&[probe(490.0), probe(2e9), probe(510.0)], 3);
        let efforts =
            paces.iter().map(|it| (it.batch, it.samples(3, RunLength::USUAL))).collect_vec();
        assert_eq!(efforts, [(20, 66), (1, 3), (20, 66)]);
        assert_eq!((0..4).map(|block| share(3, block, 4, 1)).sum::<usize>(), 3);
    }

    #[test]
    fn cells_whose_probes_differ_by_noise_get_one_pace() {
        let warming = Probe {
            operations_to_level_off: 500,
            start_up: Duration::from_millis(90),
            ..probe(5e5)
        };
        let paces = paces(&[probe(1.2e5), warming, probe(2e6)], 3);
        assert!(paces.iter().all_equal() && paces[0].warm_up == 500, "{paces:?}");
    }

    #[test]
    fn a_run_is_lengthened_to_a_second_at_most() {
        let samples = |ns, stretch| {
            paces(&[probe(ns)], 1)[0].samples(1, RunLength { stretch, ..RunLength::USUAL })
        };
        assert_eq!([samples(1e7, 1), samples(1e7, 4), samples(1e7, 64)], [4, 16, 100]);
        assert_eq!([samples(1e4, 64), samples(5e9, 64)], [256, 1]);
    }

    #[test]
    fn a_run_takes_just_the_samples_that_a_verdict_lacks() {
        let samples = |least_samples| {
            paces(&[probe(1e7)], 1)[0].samples(1, RunLength { least_samples, ..RunLength::USUAL })
        };
        assert_eq!([samples(2), samples(76), samples(500)], [4, 76, 100]);
    }
}
