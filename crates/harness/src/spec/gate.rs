use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Filter;

pub type Gates = IndexMap<String, Gate>;

/// A rule over a counter, a time or a slope.
///
/// ```
/// use evidence_harness::Gate;
///
/// let exact = Gate::on("sql.statements").only("variant", &["batch"]).equals("2 + ceil(n / 500)");
/// let envelope = Gate::on("time").slope_over("n").max(1.3);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// A counter, a figure such as `time.p50`, or `time` for a slope.
    pub metric: String,
    /// The cells that the gate applies to; all by default.
    #[serde(rename = "where", default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
    /// Judge the metric's log-log slope over this axis instead of its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slope_over: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equals: Option<Limit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<Limit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<Limit>,
    /// Leave the gate out on a machine that cannot observe its counter, instead of making it an error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub if_observable: bool,
}

/// A number, a quantity such as `"10ms"`, or a formula over the axes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number, or a formula in quotes")]
pub enum Limit {
    Number(f64),
    Formula(String),
}

impl Gate {
    pub fn on(metric: &str) -> Self {
        Self { metric: metric.into(), ..Self::default() }
    }

    /// Narrows the gate to these variants (key `variant`) or these values of an axis.
    pub fn only(mut self, key: &str, values: &[&str]) -> Self {
        self.filter.require(key, values);
        self
    }

    pub fn if_observable(self) -> Self {
        Self { if_observable: true, ..self }
    }

    pub fn slope_over(self, axis: &str) -> Self {
        Self { slope_over: Some(axis.into()), ..self }
    }

    pub fn equals(self, limit: impl Into<Limit>) -> Self {
        Self { equals: Some(limit.into()), ..self }
    }

    pub fn min(self, limit: impl Into<Limit>) -> Self {
        Self { min: Some(limit.into()), ..self }
    }

    pub fn max(self, limit: impl Into<Limit>) -> Self {
        Self { max: Some(limit.into()), ..self }
    }
}

impl From<f64> for Limit {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<u32> for Limit {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<&str> for Limit {
    fn from(formula: &str) -> Self {
        Self::Formula(formula.into())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Formula(formula) => formula.fmt(f),
        }
    }
}
