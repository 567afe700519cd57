//! Runs child processes, measures them, and makes sure that none is left behind.
//!
//! Every child is started by a *supervisor*: a second, small copy of this executable, which runs
//! [`serve`]. There are two reasons. A child inherits its parent's peak RSS, so the parent must be
//! small or it would hide the child's own figure. And when the caller drops the supervisor or dies,
//! the supervisor kills every descendant, even one that has left the process group.
//!
//! The caller holds a [`Supervisor`] and talks to the process over four channels:
//!
//! - The **control socket** is the supervisor's stdin. It carries jobs one way and results the
//!   other. The supervisor's main thread reads it only between jobs.
//! - The **watchdog socket** is its initial stdout. A second thread reads it even while a job runs,
//!   and kills everything when it closes. It also carries the requests to open and close a region
//!   of tracing, since those arrive during a job.
//! - The **data channel** is a command's stdout, or a worker's socket. Supervisors are reused, so
//!   each [`Supervisor::lease`] sends a new one, which replaces the supervisor's stdout.
//! - The **output pipe** is its stderr. It collects everything else that jobs print, for error
//!   messages.

mod client;
mod deadline;
mod fault;
mod fd_passing;
pub mod git_environment;
mod guardian;
pub mod interrupt;
mod job;
mod messages;
pub mod scratch;
mod server;

pub use client::{Supervisor, can_observe, dismiss_idle, run_once, take_jobs_processor_ns};
pub use deadline::Deadline;
pub use fault::{Fault, Step};
pub use guardian::{Cleanup, Guardian};
pub use job::{Ended, Job, Role};
pub use messages::SUBCOMMAND;

/// The `main` of the helper processes that start with [`SUBCOMMAND`]: a supervisor, or the
/// [`Guardian`].
pub fn serve() -> std::process::ExitCode {
    match std::env::args_os().nth(2) {
        Some(argument) if argument == guardian::ARGUMENT => guardian::serve(),
        _ => server::serve(),
    }
}
