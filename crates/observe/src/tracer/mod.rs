//! The tracer, for Linux on x86-64 and arm64.
//!
//! `seccomp` stops the program at the calls listed in `syscalls`. `observer` handles each ptrace
//! stop and resumes the thread. `interpreter` works out what the call did, reading its arguments
//! through `tracee`, and records that in `tally` and `network`. When a folder is watched,
//! `watcher` takes the place of `interpreter`.

mod aio;
mod interpreter;
mod mappings;
mod network;
mod observer;
mod paths;
mod seccomp;
mod socket_ends;
mod sqlite_users;
mod streams;
mod syscalls;
mod tally;
mod tracee;
mod watcher;

pub use observer::Observer;
pub use seccomp::SeccompFilter;
