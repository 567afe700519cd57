use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Filter;

pub type Tables = IndexMap<String, Table>;

/// One table of a lane's report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub kind: TableKind,
    /// The variants to show, in this order; all by default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
    /// Counters, figures such as `time.p50`, and columns such as `speedup`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// The cells to show; all by default.
    #[serde(rename = "where", default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
    /// In a curve, extend a variant's times past its largest size with this assumed exponent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extrapolate: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    /// A row for each point of the axes, with the variants side by side.
    Curve,
    /// A row for each cell, compared with the variant before it.
    Ledger,
    /// Where the median sample's time went.
    Stages,
    /// How each metric grows.
    Slopes,
}

impl Table {
    pub fn new(kind: TableKind) -> Self {
        let (variants, columns, filter) = Default::default();
        Self { kind, variants, columns, filter, extrapolate: None }
    }

    pub fn variants(self, names: &[&str]) -> Self {
        Self { variants: names.iter().map(|name| name.to_string()).collect(), ..self }
    }

    pub fn columns(self, names: &[&str]) -> Self {
        Self { columns: names.iter().map(|name| name.to_string()).collect(), ..self }
    }

    /// Narrows the table to these values of an axis.
    pub fn only(mut self, axis: &str, values: &[&str]) -> Self {
        self.filter.require(axis, values);
        self
    }

    pub fn extrapolate(self, exponent: f64) -> Self {
        Self { extrapolate: Some(exponent), ..self }
    }
}
