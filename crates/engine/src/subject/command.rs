//! A program that is timed whole.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evidence_analysis::metric::Metric;
use evidence_harness::spec::Program;
use evidence_observe::TraceOptions;

use super::counter_lines::{self, COUNTERS_VARIABLE};
use super::{Block, Counted, Measured, Pass, Sample, Watcher};
use crate::answer::{Answer, Stream};
use crate::error::{Fault, Step};
use crate::site::Place;
use crate::supervisor::{Ended, Job, Role, Supervisor};

pub(super) struct Command {
    supervisor: Supervisor,
    job: Job,
    exit_codes: Vec<i32>,
    answer_file: Option<PathBuf>,
    counters_file: PathBuf,
    timeout: Duration,
    peak_rss_bytes: u64,
}

impl Command {
    pub fn new(
        program: &Program,
        place: &Place,
        pass: Pass,
        watch: Option<TraceOptions>,
    ) -> Step<Self> {
        let mut job = place.job(program, Role::Command)?;
        job.stdin = place.path(&place.variant.stdin)?;
        job.needs_every_peak =
            place.plan.rules.named().any(|name| Metric::named(name) == Metric::PeakMemory);
        let counters_file = place.counters_file.clone();
        let sink = if pass == Pass::Counting { &counters_file } else { Path::new("/dev/null") };
        job.env.push((COUNTERS_VARIABLE.into(), sink.to_string_lossy().into()));
        Ok(Self {
            supervisor: Supervisor::lease(Role::Command, watch)?,
            job,
            exit_codes: place.variant.exit_codes.clone().unwrap_or(vec![0]),
            answer_file: place.path(&place.variant.answer_file)?,
            counters_file,
            timeout: place.timeout,
            peak_rss_bytes: 0,
        })
    }

    fn run(&mut self, mut stdout: Stream) -> Step<(Ended, Answer)> {
        let output = &mut |bytes: &[u8]| stdout.take(bytes);
        let ended = self.supervisor.run(&self.job, self.timeout, &self.exit_codes, output)?;
        self.peak_rss_bytes = self.peak_rss_bytes.max(ended.peak_rss_bytes);
        Ok((ended, stdout.finish()))
    }
}

impl Measured for Command {
    fn count(&mut self, _input: usize, mut watcher: Watcher) -> Step<Counted> {
        File::create(&self.counters_file)?;
        let before = self.answer_file.as_deref().and_then(version);
        if before.is_some() {
            // File times can be this coarse, and a rewrite must show.
            std::thread::sleep(Duration::from_millis(12));
        }
        watcher.begin(&mut self.supervisor)?;
        let (_, mut answer) = self.run(Stream::hashed())?;
        let observed = watcher.end(&mut self.supervisor)?;
        if let Some(path) = &self.answer_file {
            if version(path) == before {
                let advice = "correct `answer_file`, or remove the old file in `prepare`";
                return Err(Fault::Failed(format!(
                    "the command did not write {}; {advice}",
                    path.display()
                )));
            }
            answer = read_answer(path)?;
        }
        Ok(Counted {
            counters: counter_lines::read(BufReader::new(File::open(&self.counters_file)?))?,
            observed,
            answer,
            expected: None,
        })
    }

    fn time(&mut self, block: Block) -> Step<Vec<Sample>> {
        let mut samples = Vec::new();
        for left in (0..block.inputs.len()).rev() {
            let (ended, stdout) = self.run(Stream::drained())?;
            let answer = match &self.answer_file {
                Some(path) => (block.prove && left == 0).then(|| read_answer(path)).transpose()?,
                None => Some(stdout),
            };
            let processor_ns = Some([ended.user_ns, ended.system_ns]);
            samples.push(Sample { ns: ended.wall_ns, processor_ns, answer, ..Sample::default() });
        }
        Ok(samples)
    }

    fn can_batch(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>) -> Step<u64> {
        Ok(self.peak_rss_bytes)
    }
}

/// Changes whenever the file is written, so that a stale one cannot pass as the answer.
fn version(path: &Path) -> Option<(u64, i64, i64)> {
    fs::metadata(path).ok().map(|about| (about.ino(), about.ctime(), about.ctime_nsec()))
}

fn read_answer(path: &Path) -> Step<Answer> {
    let unreadable =
        |cause| Fault::Failed(format!("cannot read the answer {}: {cause}", path.display()));
    let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(unreadable)?);
    let mut stream = Stream::hashed();
    while let bytes @ [_, ..] = file.fill_buf().map_err(unreadable)? {
        let length = bytes.len();
        stream.take(bytes);
        file.consume(length);
    }
    Ok(stream.finish())
}
