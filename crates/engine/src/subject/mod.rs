//! What the engine measures: a worker or a command, with its `prepare` and its service.

mod command;
mod counter_lines;
mod service;
mod watcher;
pub(crate) mod worker;

use std::time::Duration;

use evidence_harness::Counts;
use evidence_harness::protocol::StageTimes;
use evidence_observe::Observed;

use crate::answer::Answer;
use crate::error::Step;
use crate::site::Place;
use crate::supervisor::{Job, Role, Supervisor};
use command::Command;
use service::RunningService;
use watcher::Watcher;
use worker::Worker;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pass {
    Counting,
    Timing,
}

pub(crate) struct Counted {
    /// What the program itself reported.
    pub counters: Counts,
    pub observed: Observed,
    pub answer: Answer,
    pub expected: Option<Answer>,
}

/// A run of samples, taken back to back.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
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

trait Measured {
    fn count(&mut self, input: usize, watcher: Watcher) -> Step<Counted>;
    fn time(&mut self, block: Block) -> Step<Vec<Sample>>;
    /// Whether several operations may share one reading of the clock. Known after `time`.
    fn can_batch(&self) -> bool;
    /// Ends it, and returns its peak memory.
    fn finish(self: Box<Self>) -> Step<u64>;
}

pub(crate) struct Subject {
    pub inputs: usize,
    /// Whether it keeps anything from one sample to the next that a fresh start would lose.
    pub is_stateful: bool,
    measured: Box<dyn Measured>,
    prepare: Option<(Supervisor, Job)>,
    service: Option<RunningService>,
    is_observed: bool,
    timeout: Duration,
}

impl Subject {
    pub fn start(place: &Place, pass: Pass) -> Step<Self> {
        let mut watch = if pass == Pass::Counting { watcher::watch(place)? } else { None };
        let is_observed = watch.is_some();
        // Where there is a service, it is observed instead of the subject.
        let service =
            place.service.map(|it| RunningService::start(it, place, watch.take())).transpose()?;
        let prepare = match place.hook(&place.variant.prepare, &place.plan.file.spec.prepare)? {
            Some(job) => Some((Supervisor::lease(Role::Hook, None)?, job)),
            None => None,
        };
        let (measured, inputs): (Box<dyn Measured>, _) = match &place.variant.command {
            Some(program) => (Box::new(Command::new(program, place, pass, watch)?), 1),
            None => {
                let (worker, inputs) = Worker::set_up(place, pass, watch)?;
                (Box::new(worker), inputs)
            }
        };
        let is_stateful = place.variant.worker.is_some() || service.is_some();
        Ok(Self {
            inputs,
            is_stateful,
            measured,
            prepare,
            service,
            is_observed,
            timeout: place.timeout,
        })
    }

    /// Runs the first input as for counting, and keeps nothing.
    pub fn warm_up(&mut self) -> Step<()> {
        self.prepare()?;
        let counted = self.measured.count(0, Watcher::Nobody);
        self.with_service(counted).map(drop)
    }

    pub fn count(&mut self, input: usize) -> Step<Counted> {
        self.prepare()?;
        let watcher = match &mut self.service {
            _ if !self.is_observed => Watcher::Nobody,
            Some(service) => Watcher::Service(&mut service.supervisor),
            None => Watcher::Subject,
        };
        let counted = self.measured.count(input, watcher);
        self.with_service(counted)
    }

    pub fn time(&mut self, block: Block) -> Step<Vec<Sample>> {
        let at_once = if self.prepare.is_some() { 1 } else { block.inputs.len() };
        let mut samples = Vec::new();
        for inputs in block.inputs.chunks(at_once) {
            self.prepare()?;
            let prove = block.prove && samples.len() + inputs.len() == block.inputs.len();
            let timed = self.measured.time(Block { inputs, prove, ..block });
            samples.extend(self.with_service(timed)?);
        }
        Ok(samples)
    }

    pub fn can_batch(&self) -> bool {
        self.prepare.is_none() && self.measured.can_batch()
    }

    pub fn finish(self) -> Step<u64> {
        self.measured.finish()
    }

    fn prepare(&mut self) -> Step<()> {
        let Some((supervisor, job)) = &mut self.prepare else { return Ok(()) };
        let ran = supervisor.run(job, self.timeout, &[0], &mut |_| ());
        ran.map(drop).map_err(|fault| fault.of("the prepare step"))
    }

    /// A service that died is the cause of whatever else happened.
    fn with_service<T>(&mut self, outcome: Step<T>) -> Step<T> {
        self.service.as_mut().map_or(Ok(()), RunningService::ensure_alive).and(outcome)
    }
}
