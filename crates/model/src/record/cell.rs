use std::collections::BTreeMap;

use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counter::CounterDetail;
use super::profile::Profile;
use super::run::{Run, StagedSample, TimeSummary};
use crate::message::Message;
use crate::serde_defaults::is_default;
use crate::words;

/// One variant at one value of every axis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub variant: String,
    pub params: Params,
    pub status: CellStatus,
    /// Why the cell was not measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Message>,
    /// Each counter's largest value over the inputs. A counter that was not measured is absent.
    pub counters: BTreeMap<String, u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub counter_details: BTreeMap<String, CounterDetail>,
    /// Counters that could not be seen, each with its reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent_counters: BTreeMap<String, String>,
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer_detail: AnswerDetail,
    /// A summary of `runs`, which depends on no rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ns: Option<TimeSummary>,
    /// Operations in each sample, when one is too short for the clock. Times are per operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<usize>,
    /// Absent where the cell has no service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceRole>,
    /// The most memory that the measured processes held at once, in each repeat of the counting pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted_peaks_bytes: Vec<u64>,
    /// The largest peak of any repeat or run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_rss_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub median_sample: Option<StagedSample>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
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

/// Whose figures a cell with a service has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServiceRole {
    /// Observed counters and memory are the service's. Times are those that its client waited.
    Measured,
    /// Every figure is the variant's own.
    Dependency,
}

/// What recognises a cell's answers again, without holding them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    /// SHA-256 of the answers to all inputs, joined in order. Absent where there is no answer.
    #[serde(rename = "answer", default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^[0-9a-f]{64}$"))]
    pub hash: Option<String>,
    /// The length in bytes of each input's answer, which tells `1`, `23` from `12`, `3`. Version 1
    /// did not store it.
    #[serde(rename = "answer_lengths", default, skip_serializing_if = "is_default")]
    pub lengths: Vec<u64>,
}

impl Answer {
    pub fn exists(&self) -> bool {
        self.hash.is_some()
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.hash == other.hash && self.difference_in_length(other).is_none()
    }

    /// How the lengths differ from those of `old`, if both are known and they do.
    pub fn difference_in_length(&self, old: &Self) -> Option<String> {
        let (ours, theirs) = (&self.lengths, &old.lengths);
        if ours.is_empty() || theirs.is_empty() {
            return None;
        }
        if ours.len() != theirs.len() {
            let inputs = words::plural(ours.len(), "input");
            return Some(format!("it has {inputs} instead of {}", theirs.len()));
        }
        let input = ours.iter().zip(theirs).position(|(new, old)| new != old)?;
        let place = if ours.len() > 1 { format!("at input {input} ") } else { String::new() };
        let length = words::plural(ours[input] as usize, "byte");
        Some(format!("{place}it has {length} instead of {}", words::count(theirs[input])))
    }
}

/// What the engine saw while it still held the answers themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnswerDetail {
    /// The worker also computed each answer in an independent way.
    #[serde(skip_serializing_if = "is_default")]
    pub has_reference: bool,
    /// How the answer differs from that reference, or from the answer given while timing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong: Option<Message>,
    /// The first difference from the first variant's answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Message>,
    /// The first difference from the same cell's answer at the revision that it was compared with.
    #[serde(skip)]
    pub from_old: Option<Message>,
    /// The first difference between two repeats of the counting pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unstable: Option<Message>,
}
