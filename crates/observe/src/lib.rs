//! Counts a program's file, process and database traffic from outside, without root.
//!
//! A seccomp filter stops the program at the system calls of interest, where a ptrace tracer
//! inspects them. Every other call runs at full speed. Bytes that cross a socket go to the
//! [`decoders`], which find statements and requests in them.
//!
//! Counts cover a *region*: the time between [`Observer::begin`] and [`Observer::end`]. A counter
//! that could not be observed is reported as absent, with the reason. It is never reported as zero,
//! because a zero would pass a gate.

pub mod decoders;
mod observed;
mod options;
pub mod sites;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod tracer;
mod watch;

pub use observed::{Gap, Observed};
pub use options::{PathFilter, TraceOptions};
pub use tracer::{Observer, SeccompFilter};
pub use watch::{Sighting, Touched, Watch};
