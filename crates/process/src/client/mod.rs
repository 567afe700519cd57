//! The code that runs in the calling process: starting supervisors and talking to them.

mod inbox;
mod output_tail;
mod pool;
mod supervisor;

pub use pool::dismiss_idle;
pub(crate) use pool::supervisor_command;
pub use supervisor::{Supervisor, can_observe, run_once, take_jobs_processor_ns};
