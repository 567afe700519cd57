//! The messages between the caller and the guardian. Each is one line of JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::job::Job;

/// Follows the supervisor's subcommand, to start a guardian instead.
pub(crate) const ARGUMENT: &str = "guardian";

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Hold {
        id: u64,
        job: Job,
        limit: Duration,
    },
    /// Keep the attached file descriptor open until this job has run or, for None, until all have.
    KeepOpen(Option<u64>),
    /// Run this job now. It is the only request that has a reply.
    Run(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    Done,
    Failed(String),
    TimedOut(String),
    Interrupted,
}
