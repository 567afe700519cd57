//! What to run, and how it ended.

use std::path::PathBuf;

use evidence_observe::Watch;
use serde::{Deserialize, Serialize};

/// One program to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// A program with its arguments that is run instead, and given `words` to run.
    pub wrapper: Vec<String>,
    /// Added to the inherited environment.
    pub env: Vec<(String, String)>,
    /// The working directory.
    pub folder: PathBuf,
    /// The file to use as stdin, or None for `/dev/null`.
    pub stdin: Option<PathBuf>,
    pub role: Role,
    /// A folder in which to log the files that the job and its descendants use. Its supervisor must
    /// be leased with the options for that watch.
    pub watch: Option<Watch>,
}

/// How a job is connected, and what happens to the processes that it leaves running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A set-up step or a server. Processes that it leaves running live until the supervisor exits.
    /// For the other roles they are killed when the job exits.
    #[default]
    Hook,
    /// Its stdout is the data channel.
    Command,
    /// It exchanges the worker protocol's messages on the data channel, as file descriptor 3.
    Worker,
}

/// The exit status and resource usage of a finished job.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ended {
    /// The raw status from `wait4`.
    pub status: i32,
    pub wall_ns: u64,
    pub user_ns: u64,
    pub system_ns: u64,
    /// Zero if it is unknown. A repeat of a job starts with vfork, which hides a small peak.
    pub peak_rss_bytes: u64,
    /// Whether any descendant of the supervisor is still alive.
    pub left_running: bool,
}

impl Ended {
    /// The exit code, or None if a signal killed the job.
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
