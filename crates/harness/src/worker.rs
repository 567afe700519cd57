use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::protocol::{self, DESCRIPTOR_VARIABLE, Reply, Request, StageTimes};
use crate::{BadInput, Case, Counts, Lane, Recorder, Reset, Result};

/// How long a thread that the region left running is watched for counts.
const LATE_WORK_PATIENCE: Duration = Duration::from_millis(100);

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
                    hooks: false,
                }
            }
            (Request::Setup { case }, loaded) => {
                Reply::Ready { inputs: loaded.insert(LoadedCase::set_up(lane, case)?).inputs.len() }
            }
            (Request::Count { input }, Some(loaded)) if loaded.is_bare => {
                loaded.run_bare(input, engine)?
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
    /// Whether a region has been counted.
    is_warm: bool,
    is_bare: bool,
}

impl<'a, L: Lane> LoadedCase<'a, L> {
    fn set_up(lane: &'a L, mut case: Case) -> Result<Self> {
        case.counting &= !case.bare;
        let fixture = lane.setup(&case)?;
        Ok(Self {
            lane,
            inputs: lane.inputs(&fixture),
            fixture,
            recorder: case.recorder,
            is_warm: false,
            is_bare: case.bare,
        })
    }

    fn count(&mut self, input: usize, engine: &mut EngineSocket) -> Result<Reply> {
        let Self { lane, fixture, inputs, recorder, is_warm, .. } = self;
        lane.prepare(fixture)?;
        refuse_lazy_type(std::any::type_name::<L::Output>())?;
        let threads_before = thread_count();
        engine.mark(&Reply::Begin)?;
        let (output, counters) = recorder.count(|| lane.measure(fixture, &inputs[input], recorder));
        let (marked, late) = recorder.count(|| {
            engine.mark(&Reply::End).inspect(|()| {
                if *is_warm && thread_count() > threads_before {
                    std::thread::sleep(LATE_WORK_PATIENCE);
                }
            })
        });
        let output = marked.and(output)?;
        // The first region is the warm-up, which may start a pool.
        if std::mem::replace(is_warm, true) {
            refuse_late_counts(&late)?;
        }
        let answer = lane.answer(fixture, &inputs[input], output)?;
        Ok(Reply::Counted { counters, answer: Some(answer.given), expected: answer.expected })
    }

    fn run_bare(&mut self, input: usize, engine: &mut EngineSocket) -> Result<Reply> {
        let Self { lane, fixture, inputs, recorder, .. } = self;
        lane.prepare(fixture)?;
        engine.mark(&Reply::Begin)?;
        let output =
            black_box(lane.measure(black_box(fixture), black_box(&inputs[input]), recorder));
        engine.mark(&Reply::End)?;
        output.map(|_| Reply::Counted { counters: Counts::new(), answer: None, expected: None })
    }

    fn time(&mut self, order: &[usize], batch: usize, prove: bool) -> Result<Reply> {
        let Self { lane, fixture, inputs, recorder, .. } = self;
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

/// Stable Rust cannot ask whether a type is an iterator, so this goes by the type's name.
fn refuse_lazy_type(output: &str) -> Result<()> {
    let lazy = ["core::iter::", "core::future::", "::JoinHandle<", "std::sync::mpsc::Receiver<"];
    if lazy.iter().any(|name| output.contains(name)) {
        let advice = "collect, await or join it in `measure`";
        return Err(format!("`Output` is the lazy type {output}, so {advice}").into());
    }
    Ok(())
}

/// `late` is what was counted after `measure` returned. The worker loop itself allocates then.
fn refuse_late_counts(late: &Counts) -> Result<()> {
    match late.iter().find(|(name, count)| count.total > 0 && !name.starts_with("alloc.")) {
        Some((name, _)) => {
            let advice = "wait for its work before `measure` returns";
            Err(format!("a thread added to `{name}` after the region; {advice}").into())
        }
        None => Ok(()),
    }
}

/// Zero on a system without /proc.
fn thread_count() -> usize {
    std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Answer;
    use std::any::{type_name, type_name_of_val};

    #[test]
    fn lazy_outputs_are_told_from_finished_ones() {
        let mapped = (1, [1].into_iter().map(|n| n + 1));
        assert!(refuse_lazy_type(type_name_of_val(&mapped)).is_err());
        assert!(refuse_lazy_type(type_name::<Box<dyn Iterator<Item = u8>>>()).is_err());
        assert!(refuse_lazy_type(type_name::<Vec<std::thread::JoinHandle<u8>>>()).is_err());
        assert!(refuse_lazy_type(type_name::<(Vec<String>, std::ops::Range<u8>)>()).is_ok());
    }

    struct Idle;

    impl Lane for Idle {
        type Fixture = ();
        type Input = ();
        type Output = ();

        fn setup(&self, _: &Case) -> Result<()> {
            Ok(())
        }

        fn measure(&self, _: &mut (), _: &(), _: &Recorder) -> Result<()> {
            Ok(())
        }

        fn answer(&self, _: &mut (), _: &(), _: ()) -> Result<Answer> {
            Ok(Answer::text(""))
        }
    }

    #[test]
    fn a_thread_may_not_count_after_the_region() {
        for late_rows in [0, 1] {
            let (ours, theirs) = UnixStream::pair().unwrap();
            let mut engine = EngineSocket(BufReader::new(ours));
            let mut case = LoadedCase::set_up(&Idle, Case::default()).unwrap();
            case.is_warm = true;
            let recorder = case.recorder.clone();
            std::thread::spawn(move || {
                let mut edges = BufReader::new(theirs.try_clone().unwrap()).lines();
                edges.next();
                protocol::send(&theirs, &Request::Go).unwrap();
                edges.next();
                recorder.add("rows", late_rows);
                protocol::send(&theirs, &Request::Go).unwrap();
            });
            let error = case.count(0, &mut engine).err().map(|it| it.to_string());
            assert_eq!(
                error.is_some_and(|it| it.contains("`rows` after the region")),
                late_rows > 0
            );
        }
    }
}
