use evidence_observe::{Observed, TraceOptions};
use serde::{Deserialize, Serialize};

use crate::job::{Ended, Job};

/// The hidden subcommand that makes `evidence` a supervisor.
pub const SUBCOMMAND: &str = "supervise";

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Take the data channel that came with it. With a options, trace every job from now on.
    Lease(Option<TraceOptions>),
    Start(Job),
    /// Start the last job again, in a cheaper way that hides a small peak of memory.
    Again,
}

/// On the lifeline: open or close a region. With `settle`, first wait for the job to come to rest.
#[derive(Serialize, Deserialize)]
pub struct Edge {
    pub opens: bool,
    pub settle: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    Ended(Ended),
    NotStarted(String),
    /// Answers a lease with a options, and each edge. Empty unless a region has closed.
    Observed(Observed),
}
