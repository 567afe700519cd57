use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Two variants' times at one point of the axes.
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
