//! The messages between the caller and a supervisor. Each is one line of JSON.

use evidence_observe::{Observed, TraceOptions};
use serde::{Deserialize, Serialize};

use crate::job::{Ended, Job};

/// The hidden subcommand with which a supervisor is started. The executable's `main` must answer it
/// by calling [`serve`](crate::serve).
pub const SUBCOMMAND: &str = "supervise";

/// Sent on the control socket.
#[derive(Serialize, Deserialize)]
pub enum ToSupervisor {
    /// Use the attached file descriptor as the data channel. With options, trace every job from now
    /// on.
    Lease(Option<TraceOptions>),
    Start(Job),
    /// Start the previous job again, with vfork where possible. That is faster than fork, but a
    /// small peak RSS cannot be measured.
    Repeat,
}

/// Sent on the watchdog socket, to open or close the region in which the tracer counts.
#[derive(Serialize, Deserialize)]
pub struct RegionEdge {
    pub opens: bool,
    /// Whether to wait briefly until the job is idle, and to do nothing if it stays busy.
    pub settle: bool,
}

/// Sent back on the control socket.
#[derive(Debug, Serialize, Deserialize)]
pub enum FromSupervisor {
    Ended(Ended),
    NotStarted(String),
    /// Acknowledges a `Lease` that asks for tracing, and every `RegionEdge`. It is empty unless a
    /// region has just closed.
    Observed(Observed),
    /// Answers a `RegionEdge` for which the job did not become idle.
    StillBusy,
}
