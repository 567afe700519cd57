//! One cell while its programs are up: the subject, its service, its `prepare` step and the
//! instruments on them.

use std::time::Duration;

use evidence_process::{Fault, Job, Role, Step, Supervisor};

use crate::answer::Answer;
use crate::context::CellContext;
use crate::instrument::{self, Instrument, MemorySampler, Part, Readings, Supervisors};
use crate::launch::{Edge, Launch, Pass};
use crate::service::RunningService;
use crate::subject::{self, Block, Sample, Subject};

/// What one input gave in the counting pass.
pub(crate) struct Counted {
    /// One for each instrument, in the order of their precedence.
    pub readings: Vec<Readings>,
    pub answer: Option<Answer>,
    pub expected: Option<Answer>,
}

/// The fault of a cell whose processes disagree on how many inputs there are.
pub(crate) fn inputs_changed() -> Fault {
    Fault::Failed("the worker's inputs change between processes; fix their seed".into())
}

pub(crate) struct RunningCell {
    subject: Box<dyn Subject>,
    prepare: Option<(Supervisor, Job)>,
    service: Option<RunningService>,
    instruments: Vec<Box<dyn Instrument>>,
    /// Started at the first edge, which is when the supervisors are known.
    memory: Option<MemorySampler>,
    measures_service: bool,
    timeout: Duration,
}

impl RunningCell {
    pub fn start(context: &CellContext, pass: Pass) -> Step<Self> {
        let mut instruments = instrument::for_cell(context, pass)?;
        let started = Self::start_programs(context, pass, &mut instruments);
        let started = started.map_err(|fault| explain(&instruments, fault))?;
        Ok(Self { instruments, ..started })
    }

    fn start_programs(
        context: &CellContext,
        pass: Pass,
        instruments: &mut [Box<dyn Instrument>],
    ) -> Step<Self> {
        let variant = context.variant;
        let mut attach = |part, launch: &mut Launch| {
            instruments.iter_mut().try_for_each(|instrument| instrument.attach(part, launch))
        };
        let service = variant.service.as_ref().map(|service| {
            let mut launch = Launch::of(context.job(&service.command, Role::Hook)?);
            attach(Part::Service, &mut launch)?;
            RunningService::start(launch, service, context)
        });
        let service = service.transpose()?;
        let prepare = context.hook(&variant.prepare)?.map(|job| Launch::of(job).supervise());
        let prepare = prepare.transpose()?;
        let subject = subject::start(context, pass, &mut |launch| attach(Part::Subject, launch))?;
        Ok(Self {
            subject,
            prepare,
            service,
            instruments: Vec::new(),
            memory: None,
            measures_service: variant.measures_its_service(),
            timeout: context.timeout,
        })
    }

    pub fn inputs(&self) -> usize {
        self.subject.inputs()
    }

    /// Whether it keeps anything from one sample to the next that a fresh start would lose.
    pub fn is_stateful(&self) -> bool {
        self.subject.is_stateful() || self.service.is_some()
    }

    /// Runs the first input as for counting, but takes no readings.
    pub fn warm_up(&mut self) -> Step<()> {
        self.prepare()?;
        let output = self.subject.count(0, &mut |_, _| Ok(()));
        self.blaming_service(output).map(drop)
    }

    /// `with_memory` starts sampling the memory of the measured processes, if that is not on yet.
    pub fn count(&mut self, input: usize, with_memory: bool) -> Step<Counted> {
        self.prepare()?;
        let Self { subject, service, instruments, memory, measures_service, .. } = self;
        let output = subject.count(input, &mut |edge, subject| {
            let service = service.as_mut().map(|service| &mut service.supervisor);
            let mut supervisors = Supervisors { subject, service };
            if with_memory && memory.is_none() {
                *memory = Some(MemorySampler::start(&supervisors, *measures_service)?);
            }
            instruments.iter_mut().try_for_each(|instrument| match edge {
                Edge::Begin => instrument.begin(&mut supervisors),
                Edge::End => instrument.end(&mut supervisors),
            })
        });
        let mut output = self.blaming_service(output)?;
        let readings = self.instruments.iter_mut().map(|it| it.read(&mut output.counters));
        let readings = readings.collect::<Step<_>>()?;
        Ok(Counted { readings, answer: output.answer, expected: output.expected })
    }

    pub fn time(&mut self, block: Block) -> Step<Vec<Sample>> {
        let at_once = if self.prepare.is_some() { 1 } else { block.inputs.len() };
        let mut samples = Vec::new();
        for inputs in block.inputs.chunks(at_once) {
            self.prepare()?;
            let prove = block.prove && samples.len() + inputs.len() == block.inputs.len();
            let timed = self.subject.time(Block { inputs, prove, ..block });
            samples.extend(self.blaming_service(timed)?);
        }
        if self.measures_service {
            // These are the client's, and would pass a gate whatever the service does.
            samples.iter_mut().for_each(|sample: &mut Sample| sample.processor_ns = None);
        }
        Ok(samples)
    }

    pub fn can_batch(&self) -> bool {
        self.prepare.is_none() && self.subject.can_batch()
    }

    /// Ends its programs, and returns the peak memory of the measured ones in bytes. A service's
    /// is known only in the counting pass.
    pub fn finish(mut self) -> Step<Option<u64>> {
        let of_tree = self.memory.take().and_then(MemorySampler::finish);
        if self.subject.needs_checked_run() {
            self.prepare()?;
            let outcome = self.subject.run_checked();
            self.blaming_service(outcome)?;
        }
        let of_subject = Some(self.subject.finish()?).filter(|_| !self.measures_service);
        Ok(of_tree.max(of_subject))
    }

    /// Ends its programs without the checks of [`Self::finish`], which an earlier pass has made.
    pub fn stop(self) -> Step<()> {
        self.subject.finish().map(drop).map_err(|fault| explain(&self.instruments, fault))
    }

    fn prepare(&mut self) -> Step<()> {
        let Some((supervisor, job)) = &mut self.prepare else { return Ok(()) };
        let ran = supervisor.run(job, self.timeout, &[0], &mut |_| ());
        ran.map(drop).map_err(|fault| fault.of("the prepare step"))
    }

    /// A service that died is the cause of whatever else happened, so its fault comes first.
    fn blaming_service<T>(&mut self, outcome: Step<T>) -> Step<T> {
        let outcome =
            self.service.as_mut().map_or(Ok(()), RunningService::ensure_alive).and(outcome);
        outcome.map_err(|fault| explain(&self.instruments, fault))
    }
}

fn explain(instruments: &[Box<dyn Instrument>], fault: Fault) -> Fault {
    instruments.iter().fold(fault, |fault, instrument| instrument.explain(fault))
}
