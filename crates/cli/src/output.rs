//! Results go to stdout; progress and messages go to stderr.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use evidence_engine::{Progress, Session};
use evidence_model::words::{plural, some_of};
use evidence_model::{Error, Result};
use evidence_model::{LaneResult, Status};
use evidence_report::{terminal, verdict};
use indicatif::{ProgressBar, ProgressStyle};

/// How often a log that is not a terminal hears that work goes on.
const LOG_EVERY: Duration = Duration::from_secs(5);

/// It has no ticking thread: it redraws only when told, between steps.
static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style = ProgressStyle::with_template("{elapsed:>3} [{bar:16}] {wide_msg}")
        .expect("a valid template");
    ProgressBar::no_length().with_style(style.progress_chars("=> "))
});

/// A session that shows its progress.
pub fn session(root: &Path, seed: u64) -> Result<Session> {
    let logged = Mutex::new(Instant::now());
    let on_progress = move |Progress { activity, done, total }: Progress| {
        if !BAR.is_hidden() {
            if BAR.is_finished() {
                BAR.reset();
            }
            BAR.update(|state| {
                state.set_len(total.max(1) as u64);
                state.set_pos(done as u64);
            });
            BAR.set_message(evidence_report::plain(activity));
        } else if let Ok(mut last) = logged.lock()
            && last.elapsed() >= LOG_EVERY
        {
            *last = Instant::now();
            eprintln!("{}", evidence_report::plain(activity));
        }
    };
    Session::open(root, seed, Box::new(on_progress))
}

pub fn clear_progress() {
    BAR.finish_and_clear();
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::writing(Path::new("stdout"), cause))
        }
        _ => Ok(()),
    }
}

pub fn json_line(content: &impl serde::Serialize) -> Result<()> {
    let line = serde_json::to_string(content).map_err(std::io::Error::from)?;
    // The escape means the same in JSON, but GitHub's runner cannot take it for a command.
    print(&(line.replace("##[", "##\\u005b") + "\n"))
}

/// Text for people: on stdout, unless that carries data.
pub fn tell(text: &str, stdout_is_data: bool) -> Result<()> {
    if stdout_is_data {
        eprint!("{}", console::strip_ansi_codes(text));
        return Ok(());
    }
    print(text)
}

/// Prints the line that states the verdict, and returns it.
pub fn conclude(results: &[LaneResult], json: bool) -> Result<Status> {
    let status = results.iter().map(|result| result.verdicts.status).max().unwrap_or_default();
    let status =
        if evidence_process::interrupt::requested() { Status::Interrupted } else { status };
    let at_fault = results.iter().filter(|result| result.verdicts.status != Status::Pass);
    let lanes = match results {
        [only] => only.record.lane.clone(),
        _ if status == Status::Pass => plural(results.len(), "lane"),
        _ => some_of(at_fault.map(|result| &result.record.lane), 2),
    };
    tell(
        &terminal::last_line(
            status,
            results.iter().any(|it| it.verdicts.is_inconclusive),
            &format!("{} ({lanes})", verdict::tally(results)),
        ),
        json,
    )?;
    Ok(status)
}
