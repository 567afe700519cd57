//! The engine's side of the worker protocol.

use std::time::Duration;

use evidence_harness::protocol::{Encoded, Reply, Request, VERSION};
use evidence_harness::{Axes, Case};
use evidence_model::lane::CommandLine;
use evidence_process::{Deadline, Fault, Role, Step, Supervisor};

use super::interface::{AtEdge, BeforeLaunch, Block, Description, RegionOutput, Sample, Subject};
use crate::answer::Answer;
use crate::context::CellContext;
use crate::launch::{Edge, Launch, Pass};

const MAX_INPUTS: usize = 100_000;
/// How long a worker that has described itself is given to exit.
const EXIT_PATIENCE: Duration = Duration::from_millis(20);

/// Asks a worker, in a process of its own, what it adds to the lane.
pub(super) fn describe(
    program: &CommandLine,
    context: &CellContext,
    axes: Axes,
) -> Step<Description> {
    let mut worker = Worker::start(program, context, &mut |_| Ok(()))?;
    let request = Request::Describe { axes, typed: context.case.typed.clone() };
    match worker.ask(&request, worker.timeout)? {
        Reply::Described { protocol: VERSION, axes, cases, gates, tables, hooks } => {
            // If the worker exits promptly, its supervisor can be reused. If not, both are killed.
            worker.supervisor.hang_up();
            let _ = worker.supervisor.wait(Deadline::after(EXIT_PATIENCE), &mut |_| ());
            Ok(Description { axes: axes.unwrap_or_default(), cases, gates, tables, wants_hooks: hooks })
        }
        Reply::Described { protocol, .. } => Err(worker.failed(format!(
            "speaks protocol version {protocol}, and this evidence speaks {VERSION}; update the older one"
        ))),
        _ => Err(worker.out_of_turn("described")),
    }
}

pub(super) struct Worker {
    supervisor: Supervisor,
    /// How messages name it.
    title: String,
    timeout: Duration,
    inputs: usize,
    has_answer: bool,
    /// Whether it resets its fixture before each sample.
    prepares: bool,
}

impl Worker {
    /// A worker with its fixture built.
    pub fn set_up(
        program: &CommandLine,
        context: &CellContext,
        pass: Pass,
        before_launch: BeforeLaunch,
    ) -> Step<Self> {
        let mut worker = Self::start(program, context, before_launch)?;
        let case =
            Case { counting: pass != Pass::Timing, bare: pass.is_bare(), ..context.case.clone() };
        match worker.ask(&Request::Setup { case }, worker.timeout)? {
            Reply::Ready { inputs: inputs @ 1..=MAX_INPUTS } => Ok(Self { inputs, ..worker }),
            Reply::Ready { inputs } => {
                Err(worker.failed(format!("has {inputs} inputs; give it from 1 to {MAX_INPUTS}")))
            }
            _ => Err(worker.out_of_turn("ready")),
        }
    }

    fn start(
        program: &CommandLine,
        context: &CellContext,
        before_launch: BeforeLaunch,
    ) -> Step<Self> {
        let mut launch = Launch::of(context.job(program, Role::Worker)?);
        let name = launch.job.words[0].rsplit('/').next().unwrap_or_default();
        let title = format!("the worker `{name}`");
        before_launch(&mut launch)?;
        let (mut supervisor, job) = launch.supervise()?;
        supervisor.start(&job)?;
        let (timeout, has_answer) = (context.timeout, !context.case.no_answer);
        Ok(Self { supervisor, title, timeout, inputs: 0, has_answer, prepares: false })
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
            Ok(Reply::Failed { message, .. }) => {
                Err(self.failed(format!("reported a failure\n{message}")))
            }
            Ok(reply) => Ok(reply),
            Err(why) => {
                let start = String::from_utf8_lossy(&line[..line.len().min(60)]).into_owned();
                Err(self.failed(format!(
                    "sent a line which is not a reply\n{:?}: {why}",
                    start.trim_end()
                )))
            }
        }
    }

    fn decode(&mut self, answer: Option<Encoded>) -> Step<Option<Answer>> {
        let decoded = answer.filter(|_| self.has_answer).map(Answer::decode).transpose();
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

impl Subject for Worker {
    fn inputs(&self) -> usize {
        self.inputs
    }

    fn is_stateful(&self) -> bool {
        true
    }

    fn count(&mut self, input: usize, at_edge: AtEdge) -> Step<RegionOutput> {
        let Reply::Begin = self.ask(&Request::Count { input }, self.timeout)? else {
            return Err(self.out_of_turn("begin"));
        };
        at_edge(Edge::Begin, &mut self.supervisor)?;
        let Reply::End = self.ask(&Request::Go, self.timeout)? else {
            return Err(self.out_of_turn("end"));
        };
        at_edge(Edge::End, &mut self.supervisor)?;
        let Reply::Counted { counters, answer, expected } = self.ask(&Request::Go, self.timeout)?
        else {
            return Err(self.out_of_turn("counted"));
        };
        if self.has_answer && answer.is_none() {
            return Err(self.failed("sent no answer; send one, or set `answer = false`".into()));
        }
        Ok(RegionOutput {
            counters,
            answer: self.decode(answer)?,
            expected: self.decode(expected)?,
        })
    }

    fn time(&mut self, Block { inputs, batch, prove, expected }: Block) -> Step<Vec<Sample>> {
        // The timeout is for one sample. The rest of the block gets a generous estimate.
        let limit = self.timeout + expected * 4 * (inputs.len() as u32 - 1);
        let prove = prove && self.has_answer;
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
