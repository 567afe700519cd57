//! One round at one point: fresh subjects that take turns in short blocks.

use std::time::{Duration, Instant};

use evidence_harness::protocol::StageTimes;
use evidence_model::quantile::median;
use evidence_model::{Message, Run};
use evidence_process::Step;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::pace::{self, Pace, Probe};
use super::turns::Turns;
use crate::answer::Answer;
use crate::running::{RunningCell, inputs_changed};
use crate::subject::{Block, Sample};

/// What the timing pass remembers about a cell between rounds.
#[derive(Default)]
pub(crate) struct TimingState {
    pub pace: Option<Pace>,
    /// The counting pass's answers, which timed samples must repeat. Empty where there are none,
    /// or where they are unstable and so prove nothing.
    pub answers: Vec<Answer>,
    pub inputs: usize,
    pub warm_up: Duration,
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

/// A run whose samples are still being taken.
struct OpenRun {
    cell: RunningCell,
    start_up: Duration,
    run: Run,
    processor_ns: Vec<[u64; 2]>,
}

/// Each participant's run, or its fault. An absent participant keeps its place in the turns.
pub(crate) fn round(
    round: usize,
    participants: &mut [Option<Participant>],
    turns: &mut Turns,
    random: &mut ChaCha8Rng,
) -> Vec<Option<Step<Run>>> {
    let blocks = pace::blocks(participants.len());
    let mut running: Vec<Option<Step<OpenRun>>> = participants.iter().map(|_| None).collect();
    let mut order: Vec<usize> = (0..participants.len()).collect();
    order.shuffle(random);
    for &index in &order {
        running[index] =
            participants[index].as_ref().map(|participant| OpenRun::start(participant, round));
    }
    set_paces(participants, &mut running, blocks);
    for block in 0..blocks {
        // A slow cell runs in only one block of each round. To give it every position, the order
        // is reshuffled only once in `blocks` rounds.
        for index in turns.next(round.is_multiple_of(blocks), random) {
            if let (Some(participant), Some(Ok(one))) =
                (&mut participants[index], &mut running[index])
                && let Err(fault) = one.take_turn(participant.state, block, blocks)
            {
                running[index] = Some(Err(fault));
            }
        }
    }
    running.into_iter().map(|one| one.map(|one| one?.finish())).collect()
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
            match one.probe() {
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
        Ok(Self { cell, start_up: began.elapsed(), run, processor_ns: Vec::new() })
    }

    /// Finds out roughly how long one operation takes. These samples are thrown away.
    fn probe(&mut self) -> Step<Probe> {
        let mut typical = |samples: usize, expected: Duration| -> Step<Duration> {
            let inputs: Vec<usize> =
                (0..samples).map(|sample| sample % self.cell.inputs()).collect();
            let timed =
                self.cell.time(Block { inputs: &inputs, batch: 1, prove: false, expected })?;
            let times: Vec<f64> = timed.iter().map(|sample| sample.ns as f64).collect();
            Ok(Duration::from_nanos(median(&times) as u64))
        };
        // The first sample is cold, so look again while that is cheap.
        let mut operation = typical(1, Duration::ZERO)?;
        for (samples, below) in [(3, Duration::from_millis(5)), (32, Duration::from_micros(100))] {
            if operation < below {
                operation = typical(samples, operation)?;
            }
        }
        let (inputs, can_batch) = (self.cell.inputs(), self.cell.can_batch());
        Ok(Probe {
            operation_ns: operation.as_nanos() as f64,
            inputs,
            can_batch,
            start_up: self.start_up,
        })
    }

    fn take_turn(&mut self, state: &mut TimingState, block: usize, blocks: usize) -> Step<()> {
        let Some(pace) = state.pace else { return Ok(()) };
        let (taken, share) = (self.run.inputs.len(), pace.share(block, blocks, self.run.round));
        if share == 0 {
            return Ok(());
        }
        let is_fresh = taken == 0 && self.cell.is_stateful();
        // The previous block belonged to another cell, so this one starts with cold caches and
        // discards one sample. A slow cell skips that in the first round, where it was just probed.
        let for_cache = usize::from(self.run.round > 0 || pace.sample < pace::SLOW);
        let discarded = for_cache + if is_fresh { pace.warm_up(state.warm_up) } else { 0 };
        // Each round starts at another input, so that each proves another answer.
        let first = self.run.round + taken + discarded * (state.inputs - 1);
        let inputs: Vec<usize> =
            (first..first + discarded + share).map(|at| at % state.inputs).collect();
        let prove = taken + share == pace.samples;
        let samples = self.cell.time(Block {
            inputs: &inputs,
            batch: pace.batch,
            prove,
            expected: pace.sample,
        })?;
        for (sample, &input) in samples.into_iter().zip(&inputs).skip(discarded) {
            self.keep(sample, input, pace.batch, state);
        }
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

    fn finish(self) -> Step<Run> {
        let mean = |part: usize| {
            let total: u64 = self.processor_ns.iter().map(|both| both[part]).sum();
            total.checked_div(self.processor_ns.len() as u64)
        };
        let (user_ns, system_ns) = (mean(0), mean(1));
        Ok(Run { peak_rss_bytes: self.cell.finish()?, user_ns, system_ns, ..self.run })
    }
}
