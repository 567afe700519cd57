//! What the clock measured in one cell.

use evidence_harness::protocol::StageTimes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::serde_defaults::is_default;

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
    /// The first call of a fresh worker or service, on input 0. It is not among the samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_call_ns: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_rss_bytes: Option<u64>,
    /// A command's mean processor time in user mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_ns: Option<u64>,
    /// A command's mean processor time in the kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_ns: Option<u64>,
}

/// One sample's time, and the part of it that each named stage took.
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
