use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

impl Growth {
    pub fn of(slope: f64) -> Self {
        match slope {
            ..0.15 => Self::Constant,
            ..0.85 => Self::SubLinear,
            ..=1.15 => Self::Linear,
            ..1.85 => Self::SuperLinear,
            ..=2.15 => Self::Quadratic,
            _ => Self::SuperQuadratic,
        }
    }
}
