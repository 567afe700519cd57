use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;

/// The log-log fit of a metric over an axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Slope {
    pub variant: String,
    /// The other axes.
    pub params: Params,
    pub metric: String,
    pub axis: String,
    pub slope: f64,
    /// Has no width for a counter, which is exact. Absent for a time from a single run.
    pub ci: Option<[f64; 2]>,
    pub class: Growth,
    /// The slope between each two neighbouring sizes.
    pub segments: Vec<Segment>,
    /// The exponent net of fixed cost, where the metric at least doubles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub net: Option<NetExponent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Segment {
    pub from: f64,
    pub to: f64,
    pub slope: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NetExponent {
    pub exponent: f64,
    pub ci: Option<[f64; 2]>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Growth {
    Constant,
    SubLinear,
    Linear,
    SuperLinear,
    Quadratic,
    SuperQuadratic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub baseline: String,
    pub variant: String,
    pub params: Params,
    #[serde(flatten)]
    pub ratio: Ratio,
}

/// The variant's time over the baseline's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ratio {
    pub ratio: f64,
    /// Holds for all the result's comparisons at once. Absent with a single pair.
    pub ci: Option<[f64; 2]>,
    pub verdict: Verdict,
    pub pairs: usize,
    /// When inconclusive, about the smallest relative change that this effort could have shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detectable: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateResult {
    pub name: String,
    pub status: GateStatus,
    /// The rule in words, such as `sql.statements == 3`.
    pub rule: String,
    /// What did not pass, worst first, or why the gate was skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Vec<Finding>,
}

/// In rising order of weight: a gate takes the status of its heaviest finding.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Skipped,
    Pass,
    Inconclusive,
    Fail,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub status: GateStatus,
    /// Empty when the finding is about the whole gate.
    pub cell: String,
    pub message: String,
    /// The statements, paths or programs behind a count, most frequent first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub behind: Vec<String>,
}

impl Finding {
    pub fn new(status: GateStatus, cell: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status, cell: cell.into(), message: message.into(), behind: Vec::new() }
    }

    pub fn pass() -> Self {
        Self::new(GateStatus::Pass, "", "")
    }

    pub fn skipped(reason: &str) -> Self {
        Self::new(GateStatus::Skipped, "", reason)
    }

    /// The cell, if any, and the message.
    pub fn headline(&self) -> String {
        match self.cell.as_str() {
            "" => self.message.clone(),
            cell => format!("{cell}: {}", self.message),
        }
    }
}
