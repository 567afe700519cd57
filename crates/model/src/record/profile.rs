//! Which functions a cell's cost belongs to.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::serde_defaults::is_default;

/// Taken after the measuring, and only for a cell that has a failure to explain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    pub kind: ProfileKind,
    /// The cost of one region, as the mean over the inputs.
    pub total: u64,
    /// For an estimate, the time of one region under the profiler, which was scaled to `total`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profiled_ns: Option<u64>,
    /// The costliest first.
    pub functions: Vec<FunctionCost>,
    /// Why functions or their lines are missing, and what to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProfileKind {
    #[default]
    Instructions,
    /// The counted instructions, divided among Python or JavaScript functions by processor time.
    EstimatedInstructions,
    /// The measured time in nanoseconds, divided among Python or JavaScript functions.
    EstimatedTime,
}

/// One function of the project, with the cost of the library code that it calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FunctionCost {
    pub name: String,
    /// Relative to the top of the project, or to a library's own folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub cost: u64,
    /// The library functions with the largest parts of that cost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inside: BTreeMap<String, u64>,
}

/// Such as `parse (shop/csv.py:12)`.
impl fmt::Display for FunctionCost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.name, &self.file, self.line) {
            (name, Some(file), Some(line)) => write!(f, "{name} ({file}:{line})"),
            (name, Some(file), None) => write!(f, "{name} ({file})"),
            (name, None, _) => f.write_str(name),
        }
    }
}
