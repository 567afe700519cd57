use std::collections::BTreeMap;

use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::Format;
use crate::record::{Answer, CounterDetail, Labels, Sites};
use crate::serde_defaults::is_default;

/// results/LANE/counts.json. It has no date or host, so it changes only when a count does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    #[schemars(extend("enum" = Format::COUNTS.readable()))]
    pub schema: String,
    pub lane: String,
    pub seed: u64,
    pub cells: Vec<AcceptedCell>,
    /// It was read from a file of 0.1.0, which saw fewer counters.
    #[serde(skip)]
    pub is_from_version_1: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AcceptedCell {
    pub variant: String,
    pub params: Params,
    /// It was accepted at values that the lane file does not list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extra: bool,
    /// Its variant listed it as one of its own cases.
    #[serde(default, skip_serializing_if = "is_default")]
    pub listed: bool,
    #[serde(flatten)]
    pub answer: Answer,
    pub counters: BTreeMap<String, Counter>,
}

/// A counter's values. Its labels explain a change, and are not themselves compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counter {
    /// One value for each input.
    #[schemars(length(min = 1))]
    pub values: Vec<u64>,
    /// The labels of the first input that has the largest value.
    #[serde(flatten)]
    pub labels: Labels,
    /// The labels added up over all inputs, where there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub all_inputs: Option<Labels>,
    /// Never stored, since every edit of the source would change them.
    #[serde(skip)]
    pub sites: Sites,
}

impl From<&CounterDetail> for Counter {
    fn from(detail: &CounterDetail) -> Self {
        let CounterDetail { per_input, labels, all_inputs, sites, .. } = detail.clone();
        Self { values: per_input, labels, all_inputs, sites }
    }
}
