//! A program that is timed whole.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evidence_harness::Counts;
use evidence_model::lane;
use evidence_process::{Ended, Fault, Job, Role, Step, Supervisor};

use super::interface::{AtEdge, BeforeLaunch, Block, RegionOutput, Sample, Subject};
use crate::answer::{Answer, Stream};
use crate::context::CellContext;
use crate::launch::{Edge, Launch};

/// From this length on, a sample dwarfs the fifth of a millisecond that checking a stage costs.
const CHECKS_ARE_NEGLIGIBLE: Duration = Duration::from_millis(50);

pub(super) struct Command {
    supervisor: Supervisor,
    job: Job,
    /// A script with checks for hidden failures, if it needs any. They add a process for each stage
    /// of a pipeline, so counted regions and short samples run without them.
    checked_job: Option<Job>,
    last_run_was_checked: bool,
    exit_codes: Vec<i32>,
    has_answer: bool,
    answer_file: Option<PathBuf>,
    timeout: Duration,
    peak_rss_bytes: u64,
}

impl Command {
    pub fn new(
        command: &lane::Command,
        context: &CellContext,
        before_launch: BeforeLaunch,
    ) -> Step<Self> {
        let words = command.program.words_as_written(&context.placeholders);
        let words = words.map_err(Fault::BadInput)?;
        let checked_words = context.job(&command.program, Role::Command)?.words;
        let checked_words = (checked_words != words).then_some(checked_words);
        let mut launch = Launch::of(Job {
            words,
            stdin: context.path(&command.stdin)?,
            ..context.job(&command.program, Role::Command)?
        });
        before_launch(&mut launch)?;
        let (supervisor, job) = launch.supervise()?;
        Ok(Self {
            supervisor,
            checked_job: checked_words.map(|words| Job { words, ..job.clone() }),
            last_run_was_checked: false,
            job,
            exit_codes: command.exit_codes.clone(),
            has_answer: !context.case.no_answer,
            answer_file: context.path(&command.answer_file)?,
            timeout: context.timeout,
            peak_rss_bytes: 0,
        })
    }

    fn run(&mut self, mut stdout: Stream, checked: bool) -> Step<(Ended, Answer)> {
        self.last_run_was_checked = checked;
        let job = self.checked_job.as_ref().filter(|_| checked).unwrap_or(&self.job);
        let output = &mut |bytes: &[u8]| stdout.take(bytes);
        let ended = self.supervisor.run(job, self.timeout, &self.exit_codes, output)?;
        self.peak_rss_bytes = self.peak_rss_bytes.max(ended.peak_rss_bytes);
        Ok((ended, stdout.finish()))
    }
}

impl Subject for Command {
    fn inputs(&self) -> usize {
        1
    }

    fn is_stateful(&self) -> bool {
        false
    }

    fn count(&mut self, _input: usize, at_edge: AtEdge) -> Step<RegionOutput> {
        let before = self.answer_file.as_deref().and_then(version);
        if before.is_some() {
            // A file's timestamps advance only this often, and a rewrite must change them.
            std::thread::sleep(Duration::from_millis(12));
        }
        at_edge(Edge::Begin, &mut self.supervisor)?;
        let (_, mut answer) = self.run(Stream::hashed(), false)?;
        at_edge(Edge::End, &mut self.supervisor)?;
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
        let answer = self.has_answer.then_some(answer);
        Ok(RegionOutput { counters: Counts::new(), answer, expected: None })
    }

    fn time(&mut self, block: Block) -> Step<Vec<Sample>> {
        let mut samples = Vec::new();
        for left in (0..block.inputs.len()).rev() {
            let (ended, stdout) =
                self.run(Stream::drained(), block.expected >= CHECKS_ARE_NEGLIGIBLE)?;
            let answer = match &self.answer_file {
                Some(path) => (block.prove && left == 0).then(|| read_answer(path)).transpose()?,
                None => self.has_answer.then_some(stdout),
            };
            let processor_ns = Some([ended.user_ns, ended.system_ns]);
            samples.push(Sample { ns: ended.wall_ns, processor_ns, answer, ..Sample::default() });
        }
        Ok(samples)
    }

    fn needs_checked_run(&self) -> bool {
        self.checked_job.is_some() && !self.last_run_was_checked
    }

    fn run_checked(&mut self) -> Step<()> {
        let Some(job) = &self.checked_job else { return Ok(()) };
        self.supervisor.run(job, self.timeout, &self.exit_codes, &mut |_| ()).map(drop)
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
