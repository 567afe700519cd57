//! The code that runs in the supervisor process.

mod descendants;
mod exec;
mod launch;
mod serve;
mod tracing;

pub use serve::serve;
