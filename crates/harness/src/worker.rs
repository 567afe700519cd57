use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Instant;

use crate::protocol::{self, DESCRIPTOR_VARIABLE, Reply, Request, StageTimes};
use crate::{BadInput, Case, Lane, Recorder, Reset, Result};

/// Serves `lane` to the `evidence` process that started this one. Call it once, from `main`.
pub fn serve(lane: impl Lane) -> ExitCode {
    let descriptor =
        std::env::var(DESCRIPTOR_VARIABLE).ok().and_then(|fd| fd.parse::<RawFd>().ok());
    let Some(descriptor) = descriptor.filter(|fd| *fd > 2) else {
        eprintln!("This program is a lane's worker. Start it with `evidence run`.");
        return ExitCode::from(2);
    };
    // SAFETY: the engine opened this descriptor for the worker loop, which is its only owner.
    let socket = unsafe { UnixStream::from_raw_fd(descriptor) };
    let mut engine = EngineSocket(BufReader::new(socket));
    let Err(error) = converse(&lane, &mut engine) else { return ExitCode::SUCCESS };
    let failure = Reply::Failed { message: error.to_string(), bad_input: error.is::<BadInput>() };
    if engine.send(&failure).is_err() {
        eprintln!("{error}");
    }
    ExitCode::FAILURE
}

/// The worker's end of its socket to the `evidence` process.
struct EngineSocket(BufReader<UnixStream>);

impl EngineSocket {
    fn receive(&mut self) -> Result<Option<Request>> {
        let mut line = String::new();
        let closed = self.0.read_line(&mut line)? == 0;
        Ok(if closed { None } else { Some(serde_json::from_str(&line)?) })
    }

    fn send(&mut self, reply: &Reply) -> Result<()> {
        Ok(protocol::send(self.0.get_ref(), reply)?)
    }

    /// Tells an observer of a region's edge, and waits until it has taken note.
    fn mark(&mut self, edge: &Reply) -> Result<()> {
        self.send(edge)?;
        self.receive().map(drop)
    }
}

fn converse<L: Lane>(lane: &L, engine: &mut EngineSocket) -> Result<()> {
    let mut loaded = None;
    while let Some(request) = engine.receive()? {
        let reply = match (request, &mut loaded) {
            (Request::Describe { mut axes, typed }, _) => {
                lane.axes(&mut axes, &typed)?;
                let (gates, tables) = (lane.assertions(), lane.report());
                Reply::Described {
                    protocol: protocol::VERSION,
                    axes: Some(axes),
                    cases: None,
                    gates,
                    tables,
                }
            }
            (Request::Setup { case }, loaded) => {
                Reply::Ready { inputs: loaded.insert(LoadedCase::set_up(lane, case)?).inputs.len() }
            }
            (Request::Count { input }, Some(loaded)) => loaded.count(input, engine)?,
            (Request::Time { inputs, batch, prove }, Some(loaded)) => {
                loaded.time(&inputs, batch, prove)?
            }
            _ => return Err("the engine sent a request out of order".into()),
        };
        engine.send(&reply)?;
    }
    Ok(())
}

/// A case after `Lane::setup`: the fixture and inputs that later requests measure.
struct LoadedCase<'a, L: Lane> {
    lane: &'a L,
    fixture: L::Fixture,
    inputs: Vec<L::Input>,
    recorder: Recorder,
}

impl<'a, L: Lane> LoadedCase<'a, L> {
    fn set_up(lane: &'a L, case: Case) -> Result<Self> {
        let fixture = lane.setup(&case)?;
        Ok(Self { lane, inputs: lane.inputs(&fixture), fixture, recorder: case.recorder })
    }

    fn count(&mut self, input: usize, engine: &mut EngineSocket) -> Result<Reply> {
        let Self { lane, fixture, inputs, recorder } = self;
        lane.prepare(fixture)?;
        engine.mark(&Reply::Begin)?;
        let (output, counters) = recorder.count(|| lane.measure(fixture, &inputs[input], recorder));
        engine.mark(&Reply::End)?;
        let answer = lane.answer(fixture, &inputs[input], output?)?;
        Ok(Reply::Counted { counters, answer: Some(answer.given), expected: answer.expected })
    }

    fn time(&mut self, order: &[usize], batch: usize, prove: bool) -> Result<Reply> {
        let Self { lane, fixture, inputs, recorder } = self;
        let mut samples_ns = Vec::with_capacity(order.len());
        let mut stages: Vec<StageTimes> = Vec::new();
        let mut outputs = Vec::with_capacity(batch);
        let mut prepared = false;
        for &input in order {
            outputs.clear();
            prepared = lane.prepare(fixture)? == Reset::Done;
            recorder.take_stages();
            let start = Instant::now();
            for _ in 0..batch {
                let output = lane.measure(black_box(fixture), black_box(&inputs[input]), recorder);
                outputs.push(black_box(output?));
            }
            samples_ns.push(start.elapsed().as_nanos() as u64);
            let spent = recorder.take_stages();
            if !spent.is_empty() {
                stages.resize(samples_ns.len() - 1, StageTimes::new());
                stages.push(spent.into_iter().map(|(name, ns)| (name.into(), ns)).collect());
            }
        }
        let answer = match (prove, order.last(), outputs.pop()) {
            (true, Some(&input), Some(output)) => {
                Some(lane.answer(fixture, &inputs[input], output)?.given)
            }
            _ => None,
        };
        Ok(Reply::Timed { samples_ns, stages, prepared, answer })
    }
}
