//! What the tracer reports.

use std::collections::BTreeMap;

use evidence_harness::Counts;
use serde::{Deserialize, Serialize};

/// What happened in one region.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    pub counts: Counts,
    /// The counters that could not be observed, each with the reason and advice.
    pub absent: BTreeMap<String, String>,
    /// For each counter whose value may be incomplete, what it leaves out.
    pub caveats: BTreeMap<String, String>,
}
