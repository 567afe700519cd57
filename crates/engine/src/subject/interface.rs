//! What the engine needs from any kind of subject.

use std::time::Duration;

use evidence_harness::protocol::StageTimes;
use evidence_harness::{Axes, Counts, Gates, Params, Tables};
use evidence_process::{Step, Supervisor};

use crate::answer::Answer;
use crate::launch::{Edge, Launch};

/// The program that is measured, started for one cell.
pub(crate) trait Subject {
    /// How many inputs it has. Each is one fixed operation.
    fn inputs(&self) -> usize;

    /// Whether its process lives on from one sample to the next, and so must be warmed up.
    fn is_stateful(&self) -> bool;

    /// Runs the region once on `input`. It calls `at_edge` just before and just after, and does no
    /// work of its own until that returns.
    fn count(&mut self, input: usize, at_edge: AtEdge) -> Step<RegionOutput>;

    fn time(&mut self, block: Block) -> Step<Vec<Sample>>;

    /// Whether several operations may share one reading of the clock. Known after `time`.
    fn can_batch(&self) -> bool;

    /// Whether its measured runs could have hidden a failure, which [`Self::run_checked`] shows.
    fn needs_checked_run(&self) -> bool {
        false
    }

    /// Runs the region once more, unmeasured, with checks that would have disturbed a measurement.
    fn run_checked(&mut self) -> Step<()> {
        Ok(())
    }

    /// Ends it, and returns its peak memory in bytes.
    fn finish(self: Box<Self>) -> Step<u64>;
}

/// Lets the instruments change how the subject's process is started.
pub(crate) type BeforeLaunch<'a> = &'a mut dyn FnMut(&mut Launch) -> Step<()>;
/// Lets the instruments take their readings. It is given the subject's supervisor.
pub(crate) type AtEdge<'a> = &'a mut dyn FnMut(Edge, &mut Supervisor) -> Step<()>;

/// What a subject adds to its lane before anything is measured.
#[derive(Clone, Default)]
pub(crate) struct Description {
    /// Replaces the values of these axes.
    pub axes: Axes,
    /// The only points at which it runs, instead of every combination of the axes' values.
    pub cases: Option<Vec<Params>>,
    pub gates: Gates,
    pub tables: Tables,
    /// It needs the SQLite hooks even if no rule asks about SQL.
    pub wants_hooks: bool,
}

pub(crate) struct RegionOutput {
    /// The counters that the subject sent with its reply.
    pub counters: Counts,
    /// None where the lane says that the output is not an answer.
    pub answer: Option<Answer>,
    /// The same answer, computed in an independent way.
    pub expected: Option<Answer>,
}

/// Samples that are taken back to back.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    /// The input of each sample.
    pub inputs: &'a [usize],
    /// Operations in each sample.
    pub batch: usize,
    /// Whether to return the last sample's answer.
    pub prove: bool,
    /// How long one sample is thought to take.
    pub expected: Duration,
}

#[derive(Default)]
pub(crate) struct Sample {
    pub ns: u64,
    pub stages: StageTimes,
    /// A command's user and system time.
    pub processor_ns: Option<[u64; 2]>,
    pub answer: Option<Answer>,
}
