//! What subjects and instruments know of each other: how a process is started, and where the
//! measured region begins and ends.

use evidence_observe::TraceOptions;
use evidence_process::{Job, Step, Supervisor};

use crate::valgrind;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pass {
    /// Counters are on, and no time is kept.
    Counting,
    /// As for counting, and Python and Node also tell which line they are at.
    Sites,
    /// Only the clock is on.
    Timing,
    /// The measured processes run under Valgrind.
    Instructions(valgrind::Settings),
    /// Python and Node record where their time goes.
    ScriptProfile(ProfileClock),
}

impl Pass {
    /// Whether a worker should leave everything of its own out of the region.
    pub fn is_bare(self) -> bool {
        matches!(self, Self::Instructions(_) | Self::ScriptProfile(_))
    }

    /// The factor by which the lane's `timeout` is stretched.
    pub fn slowdown(self) -> u32 {
        if matches!(self, Self::Counting | Self::Timing) { 1 } else { valgrind::SLOWDOWN }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProfileClock {
    /// Stands in for instructions.
    Processor,
    /// Includes waiting.
    Wall,
}

/// A process that is about to start. Instruments may still change how.
pub(crate) struct Launch {
    pub job: Job,
    pub tracing: Option<TraceOptions>,
}

impl Launch {
    pub fn of(job: Job) -> Self {
        Self { job, tracing: None }
    }

    /// A supervisor for the job, which is not started yet.
    pub fn supervise(self) -> Step<(Supervisor, Job)> {
        let tracing = self.job.watch.clone().map(TraceOptions::watching).or(self.tracing);
        Ok((Supervisor::lease(self.job.role, tracing)?, self.job))
    }
}

/// One end of the measured region.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    Begin,
    End,
}
