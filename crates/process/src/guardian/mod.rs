//! Runs clean-up jobs exactly once, even if the caller is killed.
//!
//! The *guardian* is one more copy of this executable, which is told each job in advance. It runs a
//! job when the caller asks, and all remaining ones when the caller's socket closes. The caller
//! never runs one itself, so no kill can make a job run twice or stop halfway.

mod handle;
mod messages;
mod serve;

pub use handle::{Cleanup, Guardian};
pub(crate) use messages::ARGUMENT;
pub(crate) use serve::serve;
