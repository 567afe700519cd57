//! From a result and one of its table rules to a table of text.

mod curve;
mod figures;
mod ledger;
mod slopes;
mod sources;
mod stages;

use evidence_harness::TableKind;
use evidence_model::LaneResult;
use evidence_model::rules::{Column, TableRule, TableRules};
use itertools::Itertools;

use crate::text_table::TextTable;
pub(crate) use figures::Scale;

/// The lane's own tables, or the defaults where it has none.
pub fn rules(result: &LaneResult) -> TableRules {
    if !result.rules.tables.is_empty() {
        return result.rules.tables.clone();
    }
    let kinds = [
        ("results", TableKind::Ledger),
        ("stages", TableKind::Stages),
        ("slopes", TableKind::Slopes),
    ];
    kinds.into_iter().map(|(name, kind)| (name.into(), TableRule::new(kind, []))).collect()
}

/// Every table that has something to show.
pub fn all(result: &LaneResult) -> Vec<TextTable> {
    let tables =
        rules(result).iter().filter_map(|(name, rule)| build(result, name, rule)).collect_vec();
    // A selection can leave out all that the lane's own tables show.
    if tables.is_empty() { overview(result).into_iter().collect() } else { tables }
}

/// Every cell with its main figures.
pub fn overview(result: &LaneResult) -> Option<TextTable> {
    build(result, "results", &TableRule::new(TableKind::Ledger, []))
}

/// Every cell with every counter.
pub fn counters(result: &LaneResult) -> Option<TextTable> {
    let names = result.record.cells.iter().flat_map(|cell| cell.counters.keys()).unique();
    let rule = TableRule::new(TableKind::Ledger, names.cloned().map(Column::Named));
    if rule.columns.is_empty() { None } else { build(result, "counters", &rule) }
}

/// None where the result has nothing for this table.
pub fn build(result: &LaneResult, name: &str, rule: &TableRule) -> Option<TextTable> {
    let table = match rule.kind {
        TableKind::Curve => curve::build(result, rule),
        TableKind::Ledger => ledger::build(result, rule),
        TableKind::Stages => stages::build(result, rule),
        TableKind::Slopes => slopes::build(result, rule),
    };
    table.map(|table| TextTable { name: name.into(), ..table })
}
