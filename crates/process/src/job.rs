use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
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
pub enum Role {
    /// What it leaves running stays until the supervisor ends.
    #[default]
    Hook,
    /// Its stdout is the data channel.
    Command,
    /// It speaks the protocol on the data channel.
    Worker,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ended {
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
