use std::collections::BTreeMap;

use evidence_harness::Params;
use evidence_harness::protocol::StageTimes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::is_default;
use crate::words;

/// One variant at one value of every axis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub variant: String,
    pub params: Params,
    pub status: CellStatus,
    /// Why the cell was not measured, with the tail of the program's stderr.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Each counter's largest value over the inputs. A counter that was not measured is absent.
    pub counters: BTreeMap<String, u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub counter_details: BTreeMap<String, CounterDetail>,
    /// Counters that could not be seen, each with its reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent_counters: BTreeMap<String, String>,
    /// SHA-256 of the answers to all inputs, joined in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^[0-9a-f]{64}$"))]
    pub answer: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer_detail: AnswerDetail,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ns: Option<TimeSummary>,
    /// Operations in each sample, when one is too short for the clock. Times are per operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<usize>,
    /// The largest peak of any run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_rss_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub median_sample: Option<StagedSample>,
    pub runs: Vec<Run>,
}

impl Cell {
    pub fn new(variant: &str, params: Params) -> Self {
        Self { variant: variant.into(), params, ..Self::default() }
    }

    /// Such as `batch store=dense page=200`.
    pub fn name(&self) -> String {
        words::cell_name(&self.variant, &self.params)
    }

    pub fn is_ok(&self) -> bool {
        self.status == CellStatus::Ok
    }

    pub fn samples(&self) -> impl Iterator<Item = f64> + Clone {
        self.runs.iter().flat_map(|run| run.samples_ns.iter().copied())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CellStatus {
    Ok,
    Error,
    Timeout,
    #[default]
    NotRun,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CounterDetail {
    pub source: Source,
    pub per_input: Vec<u64>,
    /// The statements, paths or programs behind the largest value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, u64>,
    /// Two values that one input gave in repeats of the counting pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unstable: Option<[u64; 2]>,
    /// What the count leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Worker,
    Observed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnswerDetail {
    /// The worker also computed each answer in an independent way.
    #[serde(skip_serializing_if = "is_default")]
    pub has_reference: bool,
    /// How the answer differs from that reference, or from the answer given while timing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong: Option<String>,
    /// The first difference from the first variant's answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    /// The first difference from the same cell's answer at the revision that it was compared with.
    #[serde(skip)]
    pub from_old: Option<String>,
    /// The first difference between two repeats of the counting pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unstable: Option<String>,
}

/// Over all samples. The 95% intervals come from variation between runs, so they need two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TimeSummary {
    #[serde(serialize_with = "compact")]
    pub min: f64,
    #[serde(serialize_with = "compact")]
    pub p50: f64,
    #[serde(serialize_with = "compact")]
    pub p95: f64,
    #[serde(serialize_with = "compact")]
    pub max: f64,
    #[serde(serialize_with = "compact")]
    pub mean: f64,
    pub p50_ci: Option<[f64; 2]>,
    pub p95_ci: Option<[f64; 2]>,
    pub mean_ci: Option<[f64; 2]>,
    pub samples: usize,
    /// There are fewer than 20 samples.
    #[serde(default, skip_serializing_if = "is_default")]
    pub p95_is_max: bool,
}

/// One fresh worker process, or one round of a command's samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub round: usize,
    #[serde(serialize_with = "compact_all")]
    #[schemars(length(min = 1), inner(range(min = 0.001)))]
    pub samples_ns: Vec<f64>,
    /// Each sample's input.
    pub inputs: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_rss_bytes: Option<u64>,
    /// A command's mean processor time in user mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_ns: Option<u64>,
    /// A command's mean processor time in the kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_ns: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StagedSample {
    pub total_ns: u64,
    pub stages_ns: StageTimes,
}

/// Only batched samples have fractions, so the rest are written as integers.
struct Compact(f64);

impl Serialize for Compact {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as u64;
        if whole as f64 == self.0 { to.serialize_u64(whole) } else { to.serialize_f64(self.0) }
    }
}

fn compact<S: Serializer>(ns: &f64, to: S) -> Result<S::Ok, S::Error> {
    Compact(*ns).serialize(to)
}

fn compact_all<S: Serializer>(all: &[f64], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.iter().copied().map(Compact))
}
