use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::counter::CounterDetail;
use super::provenance::Provenance;
use crate::metric::{Metric, Metrics};
use crate::rules::{Rules, Selection};

/// One lane's measurements. Judging reads a record and never changes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub lane: String,
    pub provenance: Provenance,
    pub selection: Selection,
    /// How the cells were timed; absent when they were only counted.
    pub timing: Option<Timing>,
    pub programs_processor_ns: Option<u64>,
    pub was_interrupted: bool,
    pub metrics: Metrics,
    pub cells: Vec<Cell>,
}

impl Record {
    /// The counters of `cell` that are accepted, compared and exported under `rules`.
    pub fn tracked<'a>(
        &'a self,
        cell: &'a Cell,
        rules: &'a Rules,
    ) -> impl Iterator<Item = (Metric<'a>, &'a CounterDetail)> {
        let all = cell.counter_details.iter().map(|(name, it)| (self.metrics.get(name), it));
        all.filter(|(metric, detail)| rules.tracks(*metric, detail.source))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    /// Whether rounds were added until the verdicts settled, which needs wider intervals.
    pub sequential: bool,
    /// A relative difference in time below this counts as none.
    #[schemars(range(min = 0))]
    pub margin: f64,
}

impl Timing {
    pub const DEFAULT_MARGIN: f64 = 0.02;
}
