//! One round at one point: fresh subjects that take turns in short blocks.

use std::time::{Duration, Instant};

use evidence_analysis::Run;
use evidence_analysis::summary::median;
use evidence_harness::protocol::StageTimes;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::answer::Answer;
use crate::error::{Fault, Step};
use crate::pace::{self, Pace, Probe, Turns};
use crate::subject::{Block, Sample, Subject};

/// What the timing pass remembers about a cell between rounds.
#[derive(Default)]
pub(crate) struct History {
    pub pace: Option<Pace>,
    /// The counting pass's answers; empty where they are unstable and so prove nothing.
    pub answers: Vec<Answer>,
    pub inputs: usize,
    pub warm_up: Duration,
    pub staged: Vec<(u64, StageTimes)>,
    pub wrong: Option<String>,
}

/// A cell that takes part in this round.
pub(crate) struct Entrant<'a> {
    pub start: Box<dyn Fn() -> Step<Subject> + 'a>,
    pub history: &'a mut History,
}

struct Running {
    subject: Subject,
    start_up: Duration,
    run: Run,
    processor_ns: Vec<[u64; 2]>,
}

/// Each entrant's run, or its fault. An absent entrant keeps its place in the turns.
pub(crate) fn round(
    round: usize,
    entrants: &mut [Option<Entrant>],
    turns: &mut Turns,
    random: &mut ChaCha8Rng,
) -> Vec<Option<Step<Run>>> {
    let blocks = pace::blocks(entrants.len());
    let mut running: Vec<Option<Step<Running>>> = entrants.iter().map(|_| None).collect();
    let mut order: Vec<usize> = (0..entrants.len()).collect();
    order.shuffle(random);
    for &index in &order {
        running[index] = entrants[index].as_ref().map(|entrant| Running::start(entrant, round));
    }
    set_paces(entrants, &mut running, blocks);
    for block in 0..blocks {
        // A slow cell has one block a round, so one cycle of orders must last `blocks` rounds.
        for index in turns.next(round.is_multiple_of(blocks), random) {
            if let (Some(entrant), Some(Ok(one))) = (&mut entrants[index], &mut running[index])
                && let Err(fault) = one.take_turn(entrant.history, block, blocks)
            {
                running[index] = Some(Err(fault));
            }
        }
    }
    running.into_iter().map(|one| one.map(|one| one?.finish())).collect()
}

fn set_paces(
    entrants: &mut [Option<Entrant>],
    running: &mut [Option<Step<Running>>],
    blocks: usize,
) {
    let (mut histories, mut probes) = (Vec::new(), Vec::new());
    for (entrant, slot) in entrants.iter_mut().zip(running) {
        if let (Some(Entrant { history, .. }), Some(Ok(one))) = (entrant, &mut *slot)
            && history.pace.is_none()
        {
            match one.probe() {
                Ok(probe) => {
                    histories.push(history);
                    probes.push(probe);
                }
                Err(fault) => *slot = Some(Err(fault)),
            }
        }
    }
    for (history, pace) in histories.into_iter().zip(pace::paces(&probes, blocks)) {
        history.pace = Some(pace);
    }
}

impl Running {
    fn start(entrant: &Entrant, round: usize) -> Step<Self> {
        let began = Instant::now();
        let subject = (entrant.start)()?;
        if subject.inputs != entrant.history.inputs {
            return Err(Fault::Failed(
                "the worker's inputs change between processes; fix their seed".into(),
            ));
        }
        let run = Run { round, ..Run::default() };
        Ok(Self { subject, start_up: began.elapsed(), run, processor_ns: Vec::new() })
    }

    /// Finds out roughly how long one operation takes. These samples are thrown away.
    fn probe(&mut self) -> Step<Probe> {
        let mut typical = |samples: usize, expected: Duration| -> Step<Duration> {
            let inputs: Vec<usize> =
                (0..samples).map(|sample| sample % self.subject.inputs).collect();
            let timed =
                self.subject.time(Block { inputs: &inputs, batch: 1, prove: false, expected })?;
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
        let (inputs, can_batch) = (self.subject.inputs, self.subject.can_batch());
        Ok(Probe {
            operation_ns: operation.as_nanos() as f64,
            inputs,
            can_batch,
            start_up: self.start_up,
        })
    }

    fn take_turn(&mut self, history: &mut History, block: usize, blocks: usize) -> Step<()> {
        let Some(pace) = history.pace else { return Ok(()) };
        let (taken, share) = (self.run.inputs.len(), pace.share(block, blocks, self.run.round));
        if share == 0 {
            return Ok(());
        }
        let is_fresh = taken == 0 && self.subject.is_stateful;
        // In the first round a slow cell's probe was its discarded sample.
        let for_cache = usize::from(self.run.round > 0 || pace.sample < pace::SLOW);
        let discarded = for_cache + if is_fresh { pace.warm_up(history.warm_up) } else { 0 };
        // Each round starts at another input, so that each proves another answer.
        let first = self.run.round + taken + discarded * (history.inputs - 1);
        let inputs: Vec<usize> =
            (first..first + discarded + share).map(|at| at % history.inputs).collect();
        let prove = taken + share == pace.samples;
        let samples = self.subject.time(Block {
            inputs: &inputs,
            batch: pace.batch,
            prove,
            expected: pace.sample,
        })?;
        for (sample, &input) in samples.into_iter().zip(&inputs).skip(discarded) {
            self.keep(sample, input, pace.batch, history);
        }
        Ok(())
    }

    fn keep(&mut self, sample: Sample, input: usize, batch: usize, history: &mut History) {
        // A clock too coarse to tick still must not yield a zero, which has no logarithm.
        let per_operation = (sample.ns.max(1) as f64 / batch as f64 * 1e3).round() / 1e3;
        self.run.samples_ns.push(per_operation.max(0.001));
        self.run.inputs.push(input);
        self.processor_ns.extend(sample.processor_ns);
        if !sample.stages.is_empty() && batch == 1 {
            history.staged.push((sample.ns, sample.stages));
        }
        if let (Some(given), Some(counted)) = (sample.answer, history.answers.get(input))
            && let Some(how) = given.difference_from(counted)
        {
            history.wrong.get_or_insert(format!("the answer changed while it was timed: {how}"));
        }
    }

    fn finish(self) -> Step<Run> {
        let mean = |part: usize| {
            let total: u64 = self.processor_ns.iter().map(|both| both[part]).sum();
            total.checked_div(self.processor_ns.len() as u64)
        };
        let (user_ns, system_ns) = (mean(0), mean(1));
        Ok(Run { peak_rss_bytes: Some(self.subject.finish()?), user_ns, system_ns, ..self.run })
    }
}
