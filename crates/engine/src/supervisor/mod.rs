//! Every child starts from a small supervisor process, for two reasons. A child inherits its
//! parent's peak memory, so the parent must be small. And when the engine lets go or dies, the
//! supervisor ends every descendant, even one that left the process group.
//!
//! The supervisor's stdin is the control socket, which it reads between jobs. Its stdout starts as
//! the lifeline, which a second thread reads during them, and each lease then replaces it with the
//! data channel for the jobs. Its stderr collects all their other output.

mod descendants;
mod handle;
mod handover;
mod image;
mod launch;
mod observing;
mod pool;
mod serve;
mod tail;
mod wire;

use std::path::PathBuf;

use evidence_observe::{Observed, Watch};
use serde::{Deserialize, Serialize};

pub(crate) use handle::{Supervisor, can_observe, run_once, take_jobs_processor_ns};
pub(crate) use pool::dismiss_idle;
pub use serve::serve;
pub(crate) use wire::Deadline;

/// The hidden subcommand that makes `evidence` a supervisor.
pub const SUBCOMMAND: &str = "supervise";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub words: Vec<String>,
    /// Added to the inherited environment.
    pub env: Vec<(String, String)>,
    pub folder: PathBuf,
    pub stdin: Option<PathBuf>,
    pub role: Role,
    /// Whether each start must show its own peak memory, however small.
    pub needs_every_peak: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// What it leaves running stays until the supervisor ends.
    #[default]
    Hook,
    /// Its stdout is the data channel.
    Command,
    /// It speaks the protocol on the data channel.
    Worker,
}

#[derive(Serialize, Deserialize)]
enum Order {
    /// Take the data channel that came with it. With a watch, trace every job from now on.
    Lease(Option<Watch>),
    Start(Job),
    /// Start the last job again, in a cheaper way that hides a small peak of memory.
    Again,
}

/// On the lifeline: open or close a region. With `settle`, first wait for the job to come to rest.
#[derive(Serialize, Deserialize)]
struct Edge {
    opens: bool,
    settle: bool,
}

#[derive(Debug, Serialize, Deserialize)]
enum Notice {
    Ended(Ended),
    NotStarted(String),
    /// Answers a lease with a watch, and each edge. Empty unless a region has closed.
    Observed(Observed),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ended {
    /// As `wait` gives it.
    pub status: i32,
    pub wall_ns: u64,
    pub user_ns: u64,
    pub system_ns: u64,
    pub peak_rss_bytes: u64,
    pub left_running: bool,
}

impl Ended {
    pub fn code(&self) -> Option<i32> {
        libc::WIFEXITED(self.status).then(|| libc::WEXITSTATUS(self.status))
    }

    /// Such as `exited with code 1`.
    pub fn describe(&self) -> String {
        match (self.code(), nix::sys::signal::Signal::try_from(libc::WTERMSIG(self.status))) {
            (Some(code), _) => format!("exited with code {code}"),
            (None, Ok(signal)) => format!("was ended by {signal}"),
            (None, Err(_)) => "was ended by a signal".into(),
        }
    }
}
