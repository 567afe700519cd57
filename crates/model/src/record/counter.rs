//! What one counter read in one cell.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::labels::Labels;
use crate::serde_defaults::is_default;

/// By label, places such as `shop/views.py:42`.
pub type Sites = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CounterDetail {
    pub source: Source,
    pub per_input: Vec<u64>,
    /// The labels of the first input that has the largest value.
    #[serde(flatten)]
    pub labels: Labels,
    /// The labels added up over all inputs, where there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub all_inputs: Option<Labels>,
    /// For each label, the lines of source behind it, busiest first. They are looked for only in a
    /// cell that has a failure to explain.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sites: Sites,
    /// Two values that one input gave in repeats of the counting pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unstable: Option<[u64; 2]>,
    /// Each input's value in the second repeat, where any differs from the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: Vec<u64>,
    /// What the count leaves out. Only version 1 has it: such a counter is now absent instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
}

/// Which instrument gave a count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The program reported it itself.
    #[default]
    Worker,
    /// It was counted from outside the program.
    Observed,
}
