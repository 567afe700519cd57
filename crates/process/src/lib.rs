//! Every child starts from a small supervisor process, for two reasons. A child inherits its
//! parent's peak memory, so the parent must be small. And when the engine lets go or dies, the
//! supervisor ends every descendant, even one that left the process group.
//!
//! The supervisor's stdin is the control socket, which it reads between jobs. Its stdout starts as
//! the lifeline, which a second thread reads during them, and each lease then replaces it with the
//! data channel for the jobs. Its stderr collects all their other output.

mod client;
mod deadline;
mod fault;
mod fd_passing;
pub mod interrupt;
mod job;
mod messages;
pub mod scratch;
mod server;

pub use client::{Supervisor, can_observe, dismiss_idle, run_once, take_jobs_processor_ns};
pub use deadline::Deadline;
pub use fault::{Fault, Step};
pub use job::{Ended, Job, Role};
pub use messages::SUBCOMMAND;
pub use server::serve;
