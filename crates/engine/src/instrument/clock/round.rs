//! One round at one point: fresh subjects that take turns in short blocks.

use std::time::{Duration, Instant};

use evidence_harness::protocol::StageTimes;
use evidence_model::{Message, Run};
use evidence_process::Step;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::pace::{self, Pace, RunLength};
use super::probe::probe;
use super::turns::Turns;
use crate::answer::Answer;
use crate::running::{RunningCell, inputs_changed};
use crate::subject::{Block, Sample};

/// A worker holds a block's samples until it replies, so a long warm-up in one block would add to
/// its peak memory.
const MOST_DISCARDED_AT_ONCE: usize = 512;

/// What the timing pass remembers about a cell between rounds.
#[derive(Default)]
pub(crate) struct TimingState {
    pub pace: Option<Pace>,
    /// The counting pass's answers, which timed samples must repeat. Empty where there are none,
    /// or where they are unstable and so prove nothing.
    pub answers: Vec<Answer>,
    pub inputs: usize,
    /// The lane's `warmup`.
    pub warm_up: Duration,
    /// How long its latest run took, from start to finish.
    pub cost: Duration,
    /// The total time and the stage times of each sample that had stages.
    pub staged: Vec<(u64, StageTimes)>,
    /// How a timed sample's answer differed from the counted one.
    pub wrong: Option<Message>,
}

/// A cell that takes part in this round.
pub(crate) struct Participant<'a> {
    pub start: Box<dyn Fn() -> Step<RunningCell> + 'a>,
    pub state: &'a mut TimingState,
}

/// One visit to a point. A point is left out of the rounds in which it has nothing open.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub round: usize,
    /// How many visits this point has had before.
    pub number: usize,
    pub length: RunLength,
}

/// A run whose samples are still being taken.
struct OpenRun {
    cell: RunningCell,
    start_up: Duration,
    /// The time that it has taken so far, without that of the other cells' turns.
    cost: Duration,
    run: Run,
    processor_ns: Vec<[u64; 2]>,
}

/// Each participant's run, or its fault. An absent participant keeps its place in the turns.
pub(crate) fn round(
    visit: Visit,
    participants: &mut [Option<Participant>],
    turns: &mut Turns,
    random: &mut ChaCha8Rng,
) -> Vec<Option<Step<Run>>> {
    let blocks = pace::blocks(participants.len());
    let mut running: Vec<Option<Step<OpenRun>>> = participants.iter().map(|_| None).collect();
    let mut order: Vec<usize> = (0..participants.len()).collect();
    order.shuffle(random);
    for &index in &order {
        running[index] = participants[index]
            .as_ref()
            .map(|participant| OpenRun::start(participant, visit.round));
    }
    set_paces(participants, &mut running, blocks);
    for block in 0..blocks {
        // A slow cell runs in only one block of each round. To give it every position, the order
        // is reshuffled only once in `blocks` rounds.
        for index in turns.next(visit.number.is_multiple_of(blocks), random) {
            if let (Some(participant), Some(Ok(one))) =
                (&mut participants[index], &mut running[index])
                && let Err(fault) = one.take_turn(participant.state, visit, block, blocks)
            {
                running[index] = Some(Err(fault));
            }
        }
    }
    let finish = |(one, participant): (Option<Step<OpenRun>>, &mut Option<Participant>)| {
        let state = &mut participant.as_mut()?.state;
        Some(one?.and_then(|one| one.finish(state)))
    };
    running.into_iter().zip(participants).map(finish).collect()
}

fn set_paces(
    participants: &mut [Option<Participant>],
    running: &mut [Option<Step<OpenRun>>],
    blocks: usize,
) {
    let (mut states, mut probes) = (Vec::new(), Vec::new());
    for (participant, slot) in participants.iter_mut().zip(running) {
        if let (Some(Participant { state, .. }), Some(Ok(one))) = (participant, &mut *slot)
            && state.pace.is_none()
        {
            let probed = one
                .first_call()
                .and_then(|first| probe(&mut one.cell, first, one.start_up, state.warm_up));
            match probed {
                Ok(probe) => {
                    states.push(state);
                    probes.push(probe);
                }
                Err(fault) => *slot = Some(Err(fault)),
            }
        }
    }
    for (state, pace) in states.into_iter().zip(pace::paces(&probes, blocks)) {
        state.pace = Some(pace);
    }
}

impl OpenRun {
    fn start(participant: &Participant, round: usize) -> Step<Self> {
        let began = Instant::now();
        let cell = (participant.start)()?;
        if cell.inputs() != participant.state.inputs {
            return Err(inputs_changed());
        }
        let run = Run { round, ..Run::default() };
        Ok(Self {
            cell,
            start_up: began.elapsed(),
            cost: began.elapsed(),
            run,
            processor_ns: Vec::new(),
        })
    }

    /// Times the process's very first call by itself. It is not one of the samples.
    fn first_call(&mut self) -> Step<Duration> {
        let block = Block { inputs: &[0], batch: 1, prove: false, expected: Duration::ZERO };
        let ns = self.cell.time(block)?.iter().map(|sample| sample.ns).sum();
        self.run.first_call_ns = self.cell.is_stateful().then_some(ns);
        Ok(Duration::from_nanos(ns))
    }

    fn take_turn(
        &mut self,
        state: &mut TimingState,
        visit: Visit,
        block: usize,
        blocks: usize,
    ) -> Step<()> {
        let Some(pace) = state.pace else { return Ok(()) };
        let in_run = pace.samples(state.inputs, visit.length);
        let (taken, share) =
            (self.run.inputs.len(), pace::share(in_run, block, blocks, visit.number));
        if share == 0 {
            return Ok(());
        }
        let began = Instant::now();
        let is_fresh = taken == 0 && self.cell.is_stateful();
        if is_fresh && self.run.first_call_ns.is_none() {
            self.first_call()?;
        }
        // The previous block belonged to another cell, so this one starts with cold caches and
        // discards one sample. For a slow cell, a first call has just served for that.
        let is_slow = pace.sample >= pace::SLOW;
        let is_long_command = !self.cell.is_stateful() && pace.sample >= pace::LONG_COMMAND;
        let mut discarded = usize::from(!(is_slow && is_fresh || is_long_command));
        if is_fresh {
            // The warm-up varies a little, so that a slow call which comes at a fixed interval does
            // not fall on a discarded sample in every run.
            discarded += pace.warm_up + if is_slow { 0 } else { visit.number % 3 };
        }
        // Each visit starts at another input, so that each proves another answer.
        let first = visit.number + taken + discarded * (state.inputs - 1);
        let inputs: Vec<usize> =
            (first..first + discarded + share).map(|at| at % state.inputs).collect();
        let prove = taken + share == in_run;
        let block_of =
            |inputs, prove| Block { inputs, batch: pace.batch, prove, expected: pace.sample };
        let (early, inputs) = inputs.split_at(discarded.saturating_sub(MOST_DISCARDED_AT_ONCE));
        for part in early.chunks(MOST_DISCARDED_AT_ONCE) {
            self.cell.time(block_of(part, false))?;
        }
        let samples = self.cell.time(block_of(inputs, prove))?;
        for (sample, &input) in samples.into_iter().zip(inputs).skip(discarded - early.len()) {
            self.keep(sample, input, pace.batch, state);
        }
        self.cost += began.elapsed();
        Ok(())
    }

    fn keep(&mut self, sample: Sample, input: usize, batch: usize, state: &mut TimingState) {
        // A clock too coarse to tick still must not yield a zero, which has no logarithm.
        let per_operation = (sample.ns.max(1) as f64 / batch as f64 * 1e3).round() / 1e3;
        self.run.samples_ns.push(per_operation.max(0.001));
        self.run.inputs.push(input);
        self.processor_ns.extend(sample.processor_ns);
        if !sample.stages.is_empty() && batch == 1 {
            state.staged.push((sample.ns, sample.stages));
        }
        if let (Some(given), Some(counted)) = (sample.answer, state.answers.get(input))
            && let Some(how) = given.difference_from(counted)
        {
            state.wrong.get_or_insert(
                how.map(|how| format!("the answer changed while it was timed: {how}")),
            );
        }
    }

    fn finish(self, state: &mut TimingState) -> Step<Run> {
        let began = Instant::now();
        let mean = |part: usize| {
            let total: u64 = self.processor_ns.iter().map(|both| both[part]).sum();
            total.checked_div(self.processor_ns.len() as u64)
        };
        let (user_ns, system_ns) = (mean(0), mean(1));
        let peak_rss_bytes = self.cell.finish()?;
        state.cost = self.cost + began.elapsed();
        Ok(Run { peak_rss_bytes, user_ns, system_ns, ..self.run })
    }
}
