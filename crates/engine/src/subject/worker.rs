//! The engine's side of the worker protocol.

use std::time::Duration;

use evidence_harness::protocol::{Encoded, Reply, Request, VERSION};
use evidence_harness::{Axes, Case, Gates, Tables};
use evidence_observe::TraceOptions;

use super::{Block, Counted, Measured, Pass, Sample, Watcher};
use crate::answer::Answer;
use crate::error::{Fault, Step};
use crate::site::Place;
use crate::supervisor::{Deadline, Role, Supervisor};

const MAX_INPUTS: usize = 100_000;
const PROMPTLY: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(crate) struct Description {
    pub axes: Axes,
    pub gates: Gates,
    pub tables: Tables,
}

/// Asks a worker, in a process of its own, what it adds to the lane.
pub(crate) fn describe(place: &Place, axes: Axes) -> Step<Description> {
    let mut worker = Worker::start(place, None)?;
    match worker.ask(&Request::Describe { axes, typed: place.case.typed.clone() }, place.timeout)? {
        Reply::Described { protocol: VERSION, axes, gates, tables } => {
            // A worker that leaves promptly frees its supervisor. Any other is ended with it.
            worker.supervisor.hang_up();
            let _ = worker.supervisor.wait(Deadline::after(PROMPTLY), &mut |_| ());
            Ok(Description { axes: axes.unwrap_or_default(), gates, tables })
        }
        Reply::Described { protocol, .. } => Err(worker.failed(format!(
            "speaks protocol version {protocol}, and this evidence speaks {VERSION}; update the older one"
        ))),
        _ => Err(worker.out_of_turn("described")),
    }
}

pub(super) struct Worker {
    supervisor: Supervisor,
    title: String,
    timeout: Duration,
    prepares: bool,
}

impl Worker {
    /// A worker with its fixture built, and how many inputs it has.
    pub fn set_up(place: &Place, pass: Pass, watch: Option<TraceOptions>) -> Step<(Self, usize)> {
        let mut worker = Self::start(place, watch)?;
        let case = Case { counting: pass == Pass::Counting, ..place.case.clone() };
        match worker.ask(&Request::Setup { case }, place.timeout)? {
            Reply::Ready { inputs: inputs @ 1..=MAX_INPUTS } => Ok((worker, inputs)),
            Reply::Ready { inputs } => {
                Err(worker.failed(format!("has {inputs} inputs; give it from 1 to {MAX_INPUTS}")))
            }
            _ => Err(worker.out_of_turn("ready")),
        }
    }

    fn start(place: &Place, watch: Option<TraceOptions>) -> Step<Self> {
        let program =
            place.variant.worker.as_ref().expect("a variant without a command has a worker");
        let job = place.job(program, Role::Worker)?;
        let mut supervisor = Supervisor::lease(Role::Worker, watch)?;
        supervisor.start(&job)?;
        let title = format!("the worker `{}`", job.words[0].rsplit('/').next().unwrap_or_default());
        Ok(Self { supervisor, title, timeout: place.timeout, prepares: false })
    }

    fn ask(&mut self, request: &Request, limit: Duration) -> Step<Reply> {
        let deadline = Deadline::after(limit);
        let line = self
            .supervisor
            .send(request, deadline)
            .and_then(|()| self.supervisor.read_line(deadline));
        let line = line.map_err(|fault| self.explain(fault))?;
        match serde_json::from_slice(&line) {
            Ok(Reply::Failed { message, bad_input: true }) => Err(Fault::BadInput(message)),
            Ok(Reply::Failed { message, .. }) => Err(self.failed(format!("failed: {message}"))),
            Ok(reply) => Ok(reply),
            Err(why) => {
                let start = String::from_utf8_lossy(&line[..line.len().min(60)]).into_owned();
                Err(self
                    .failed(format!("sent {:?}, which is not a reply: {why}", start.trim_end())))
            }
        }
    }

    fn decode(&mut self, answer: Option<Encoded>) -> Step<Option<Answer>> {
        let decoded = answer.map(Answer::decode).transpose();
        decoded.map_err(|why| self.failed(format!("sent an answer that cannot be read: {why}")))
    }

    fn explain(&mut self, fault: Fault) -> Fault {
        self.supervisor.explain(fault).of(&self.title)
    }

    fn failed(&mut self, what: String) -> Fault {
        self.explain(Fault::Failed(what))
    }

    fn out_of_turn(&mut self, expected: &str) -> Fault {
        self.failed(format!("did not send the reply `{expected}` when it was due"))
    }
}

impl Measured for Worker {
    fn count(&mut self, input: usize, mut watcher: Watcher) -> Step<Counted> {
        let Reply::Begin = self.ask(&Request::Count { input }, self.timeout)? else {
            return Err(self.out_of_turn("begin"));
        };
        watcher.begin(&mut self.supervisor)?;
        let Reply::End = self.ask(&Request::Go, self.timeout)? else {
            return Err(self.out_of_turn("end"));
        };
        let observed = watcher.end(&mut self.supervisor)?;
        let Reply::Counted { counters, answer, expected } = self.ask(&Request::Go, self.timeout)?
        else {
            return Err(self.out_of_turn("counted"));
        };
        let answer = self.decode(Some(answer))?.expect("an answer was given");
        Ok(Counted { counters, observed, answer, expected: self.decode(expected)? })
    }

    fn time(&mut self, Block { inputs, batch, prove, expected }: Block) -> Step<Vec<Sample>> {
        // The timeout is for one sample. The rest of the block gets a generous estimate.
        let limit = self.timeout + expected * 4 * (inputs.len() as u32 - 1);
        let request = Request::Time { inputs: inputs.to_vec(), batch, prove };
        let Reply::Timed { samples_ns, stages, prepared, answer } = self.ask(&request, limit)?
        else {
            return Err(self.out_of_turn("timed"));
        };
        if samples_ns.len() != inputs.len() || (prove && answer.is_none()) {
            return Err(self.failed("did not send a time for each input, and the answer".into()));
        }
        self.prepares = prepared;
        let mut stages = stages.into_iter();
        let sample =
            |ns| Sample { ns, stages: stages.next().unwrap_or_default(), ..Sample::default() };
        let mut samples: Vec<Sample> = samples_ns.into_iter().map(sample).collect();
        samples[inputs.len() - 1].answer = self.decode(answer)?;
        Ok(samples)
    }

    fn can_batch(&self) -> bool {
        !self.prepares
    }

    fn finish(mut self: Box<Self>) -> Step<u64> {
        self.supervisor.hang_up();
        match self.supervisor.wait(Deadline::after(self.timeout), &mut |_| ()) {
            Ok(ended) if ended.code() == Some(0) => Ok(ended.peak_rss_bytes),
            Ok(ended) => Err(self.failed(format!("{} after its last reply", ended.describe()))),
            Err(fault) => Err(self.explain(fault)),
        }
    }
}
