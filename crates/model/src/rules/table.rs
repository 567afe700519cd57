use evidence_harness::spec::Filter;
use evidence_harness::{Params, Table, TableKind};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::column::Column;
use crate::serde_defaults::is_default;

pub type TableRules = IndexMap<String, TableRule>;

/// One table of a lane's report, as a lane file or a worker asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TableRule {
    pub kind: TableKind,
    /// The variants to show, in this order; all by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variants: Vec<String>,
    /// Each kind of table has its own default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: Vec<Column>,
    /// The cells to show; all by default.
    #[serde(rename = "where", default, skip_serializing_if = "is_default")]
    pub filter: Filter,
    /// In a curve, extend a variant's times past its largest size with this assumed exponent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extrapolate: Option<f64>,
}

impl From<Table> for TableRule {
    fn from(Table { kind, variants, columns, filter, extrapolate }: Table) -> Self {
        let columns = columns.into_iter().map(Column::from).collect();
        Self { kind, variants, columns, filter, extrapolate }
    }
}

impl TableRule {
    /// A table of every cell.
    pub fn new(kind: TableKind, columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), ..Table::new(kind).into() }
    }

    pub fn shows_variant(&self, variant: &str) -> bool {
        self.variants.is_empty() || self.variants.iter().any(|name| name == variant)
    }

    pub fn shows(&self, variant: &str, params: &Params) -> bool {
        self.shows_variant(variant) && self.filter.matches(variant, params)
    }

    pub fn columns_or(&self, defaults: impl IntoIterator<Item = Column>) -> Vec<Column> {
        if self.columns.is_empty() { defaults.into_iter().collect() } else { self.columns.clone() }
    }
}
