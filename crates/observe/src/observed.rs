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
    /// The filters whose `under` has existed, or has been tried by the program, since it started.
    pub with_real_path: BTreeSet<String>,
}
