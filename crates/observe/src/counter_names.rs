//! The names of the counters that the tracer reports.

use evidence_harness::spec::Call;

pub const BYTES_READ: &str = "fs.bytes_read";
pub const BYTES_WRITTEN: &str = "fs.bytes_written";
pub const SPAWN: &str = "proc.spawn";
pub const CONNECT: &str = "net.connect";
pub const ROUND_TRIPS: &str = "net.round_trips";
/// The families of system calls that have a counter of their own, each with its name.
pub const FAMILIES: [(Call, &str); 4] = [
    (Call::Open, "fs.open"),
    (Call::Stat, "fs.stat"),
    (Call::List, "fs.list"),
    (Call::Sync, "fs.sync"),
];

pub(crate) const NOT_ON_FILES: [&str; 3] = [SPAWN, CONNECT, ROUND_TRIPS];

/// The counters that are reported only when `TraceOptions::files` is set.
pub fn file_counters() -> impl Iterator<Item = &'static str> {
    FAMILIES.into_iter().map(|(_, name)| name).chain([BYTES_READ, BYTES_WRITTEN])
}

/// The counters that are reported without being declared as a path filter. This leaves out those of
/// the decoders, such as `sql.statements`.
pub fn counters() -> impl Iterator<Item = &'static str> {
    file_counters().chain(NOT_ON_FILES)
}
