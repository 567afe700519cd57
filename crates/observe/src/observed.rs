//! What the tracer reports.

use std::collections::{BTreeMap, BTreeSet};

use evidence_harness::Counts;
use serde::{Deserialize, Serialize};

/// What happened in one region.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    pub counts: Counts,
    /// The counters that could not be observed, each with the reason and advice.
    pub absent: BTreeMap<String, String>,
    /// Why a decoder's counter is absent, where tracing itself worked.
    pub gaps: BTreeMap<String, Gap>,
    /// The processes that have opened a SQLite database, and that ran during the region. Each has
    /// the name of its program.
    pub sqlite_users: BTreeMap<u32, String>,
    /// The parts of `counts` that belong to each line of source, if those were asked for.
    pub by_site: BTreeMap<String, Counts>,
    /// The filters whose `under` has existed, or has been tried by the program, since it started.
    pub with_real_path: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gap {
    /// The region sent nothing in this protocol, and no readable connection has spoken it.
    NoTraffic,
    /// The region sent on a connection that could not be read.
    Encrypted,
}
