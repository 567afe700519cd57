//! What the tracer is asked to count.

use std::path::PathBuf;

use evidence_harness::spec::Call;
use evidence_model::metric::catalogue::{CONNECT, FILE_CALLS, ROUND_TRIPS, SPAWN};
use serde::{Deserialize, Serialize};

use crate::decoders::PROTOCOLS;
use crate::observed::Observed;
use crate::watch::Watch;

/// What to observe besides the standard counters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TraceOptions {
    pub filters: Vec<PathFilter>,
    /// Whether to count file system calls. Most of a program's calls are of this kind, so they
    /// cause most of the slowdown of tracing.
    pub files: bool,
    /// Whether the program is a server. If so, the connections that it accepts from outside are
    /// decoded too, so that the statements it receives are counted.
    pub is_service: bool,
    /// Where the program's own data lives. A file that is mapped from there is never taken for a
    /// part of the system or of a runtime.
    pub data_folders: Vec<PathBuf>,
    /// The file to which the program reports counters. Filters leave out its reads and writes.
    pub counters_file: Option<PathBuf>,
    /// Holds the files of our own hooks in the program. Calls on them are not the program's doing.
    pub hooks_folder: Option<PathBuf>,
    /// The table of [`sites`](crate::sites), if counts are to be divided by the line that made them.
    pub sites_file: Option<PathBuf>,
    /// Watch a folder instead of counting. Only opens stop the program then.
    pub watch: Option<Watch>,
}

/// A user-defined counter of file system calls, optionally only of those under one path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathFilter {
    pub counter: String,
    /// The families of calls to count. Empty means all of them.
    pub calls: Vec<Call>,
    pub under: Option<PathBuf>,
}

impl PathFilter {
    pub fn counts(&self, call: Call) -> bool {
        self.calls.is_empty() || self.calls.contains(&call)
    }
}

impl TraceOptions {
    pub fn watching(watch: Watch) -> Self {
        Self { watch: Some(watch), ..Self::default() }
    }

    /// The counters that start each region at zero.
    pub(crate) fn counters(&self) -> impl Iterator<Item = String> {
        let standard = FILE_CALLS.iter().map(|(name, _)| *name).filter(|_| self.files);
        let standard = standard.chain([SPAWN, CONNECT, ROUND_TRIPS]);
        standard.map(Into::into).chain(self.filters.iter().map(|filter| filter.counter.clone()))
    }

    /// The report for a region in which tracing did not work.
    pub(crate) fn all_absent(&self, reason: &str) -> Observed {
        let decoded = PROTOCOLS.iter().map(|protocol| protocol.counter.into());
        let absent = self.counters().chain(decoded).map(|name| (name, reason.into()));
        Observed { absent: absent.collect(), ..Observed::default() }
    }
}
