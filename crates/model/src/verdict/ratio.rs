use std::fmt;

use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::serde_defaults::is_default;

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
    /// The quotient of the two p50s. In version 1 it was the median over the pairs of runs.
    pub ratio: f64,
    /// Absent with a single pair.
    pub ci: Option<[f64; 2]>,
    /// The worst that the median, the total, the tail or any one input shows.
    pub verdict: Verdict,
    pub pairs: usize,
    /// When inconclusive, about the smallest relative change that this effort could have shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detectable: Option<f64>,
    /// When inconclusive, the figure that leaves room for a slowdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<PartRatio>,
    /// The parts of the time that certainly moved in a way that the median does not show.
    #[serde(default, skip_serializing_if = "is_default")]
    pub moved: Vec<PartRatio>,
    /// The faster side is fast only after its first call in a process, which took this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slow_first_call_ns: Option<f64>,
}

impl Ratio {
    /// Whether it is still open that the variant is slower by the share `size` or more.
    pub fn leaves_room_for(&self, size: f64) -> bool {
        self.verdict == Verdict::Inconclusive
            && self.open.as_ref().is_none_or(|open| open.ci[1] >= 1.0 + size)
    }
}

/// The ratio of one part of two cells' times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PartRatio {
    pub part: Part,
    pub ratio: f64,
    pub ci: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Median,
    /// The mean of all samples, which is what many calls cost together.
    Total,
    /// The 95th percentile.
    Tail,
    /// The median of this input's samples.
    Input(usize),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Median => f.write_str("p50"),
            Self::Total => f.write_str("total"),
            Self::Tail => f.write_str("p95"),
            Self::Input(input) => write!(f, "input {input}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Inconclusive,
}
