//! Counts a program's file, process and database traffic from outside, without root.
//!
//! A seccomp filter picks out the system calls of interest and hands them to a ptrace tracer,
//! so every other call runs at full speed. What cannot be seen is absent with its reason,
//! never zero.

#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
mod platform;

use std::collections::BTreeMap;
use std::path::PathBuf;

use evidence_harness::Counts;
use evidence_harness::spec::Call;
use evidence_harness::sql::STATEMENTS;
use serde::{Deserialize, Serialize};

pub use platform::{Filter, Observer};

pub const BYTES_READ: &str = "fs.bytes_read";
pub const BYTES_WRITTEN: &str = "fs.bytes_written";
pub const SPAWN: &str = "proc.spawn";
pub const CONNECT: &str = "net.connect";
pub const ROUND_TRIPS: &str = "net.round_trips";
/// The families of calls that have a counter of their own.
pub const FAMILIES: [(Call, &str); 4] = [
    (Call::Open, "fs.open"),
    (Call::Stat, "fs.stat"),
    (Call::List, "fs.list"),
    (Call::Sync, "fs.sync"),
];

const NOT_ON_FILES: [&str; 3] = [SPAWN, CONNECT, ROUND_TRIPS];

pub fn file_counters() -> impl Iterator<Item = &'static str> {
    FAMILIES.into_iter().map(|(_, name)| name).chain([BYTES_READ, BYTES_WRITTEN])
}

/// The counters that need no declaration, apart from `sql.statements`.
pub fn counters() -> impl Iterator<Item = &'static str> {
    file_counters().chain(NOT_ON_FILES)
}

/// What to observe besides the standard counters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watch {
    pub filters: Vec<PathFilter>,
    /// Whether to count file calls. They are most of a program's calls, and so of the slowdown.
    pub files: bool,
    /// The program is a server, so statements that it receives count too.
    pub is_service: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathFilter {
    pub counter: String,
    /// Empty for every family.
    pub calls: Vec<Call>,
    pub under: Option<PathBuf>,
    /// Whether a zero under a path that does not exist is no count at all.
    pub must_exist: bool,
}

/// What happened in one region.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    pub counts: Counts,
    /// Counters that could not be seen, each with its reason and advice.
    pub absent: BTreeMap<String, String>,
    /// What a counter leaves out.
    pub caveats: BTreeMap<String, String>,
}

impl Watch {
    fn counters(&self) -> impl Iterator<Item = String> {
        let standard = file_counters().filter(|_| self.files).chain(NOT_ON_FILES);
        standard.map(Into::into).chain(self.filters.iter().map(|filter| filter.counter.clone()))
    }

    fn all_absent(&self, reason: &str) -> Observed {
        let absent = self.counters().chain([STATEMENTS.into()]).map(|name| (name, reason.into()));
        Observed { absent: absent.collect(), ..Observed::default() }
    }
}
