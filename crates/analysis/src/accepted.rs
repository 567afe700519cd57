//! Turning a record into accepted counts.

use std::collections::HashMap;

use evidence_harness::Value;
use evidence_model::{Accepted, AcceptedCell, Cell, Format, Record, Rules, Selection, grid};

use crate::changes::{counter_change, portable_counters};

/// The record's cells, with those of `earlier` that only the selection left out.
pub fn accept(record: &Record, rules: &Rules, earlier: Option<&Accepted>) -> Accepted {
    let declared = grid::cells(rules, &Selection::default());
    let (declared, measured) = (grid::index(&declared), grid::index(&record.cells));
    let earlier = earlier.filter(|it| it.seed == record.provenance.seed);
    let earlier: HashMap<_, _> = (earlier.iter().flat_map(|it| &it.cells))
        .map(|cell| (grid::key(&cell.variant, &cell.params), cell))
        .collect();

    let is_narrowed = !record.selection.variants.is_empty() || !record.selection.axes.is_empty();
    let kept = earlier.iter().filter(|(key, cell)| {
        !measured.contains_key(*key)
            && (is_narrowed || declared.contains_key(*key) || may_still_exist(cell, record, rules))
    });
    let fresh = measured.iter().map(|(key, cell)| AcceptedCell {
        extra: !declared.contains_key(key),
        ..accept_cell(cell, earlier.get(key).copied(), record, rules)
    });
    let mut cells: Vec<AcceptedCell> = kept.map(|(_, it)| (*it).clone()).chain(fresh).collect();
    cells.sort_by_cached_key(|cell| {
        // The bits of a positive number are in the order of its value.
        let rank = |value: &Value| (value.as_f64().map(f64::to_bits), value.to_string());
        let axes: Vec<String> = cell.params.keys().cloned().collect();
        (cell.variant.clone(), cell.params.values().map(rank).collect::<Vec<_>>(), axes)
    });
    let (lane, seed) = (record.lane.clone(), record.provenance.seed);
    Accepted { schema: Format::COUNTS.to_string(), lane, seed, cells, is_from_version_1: false }
}

fn accept_cell(
    cell: &Cell,
    earlier: Option<&AcceptedCell>,
    record: &Record,
    rules: &Rules,
) -> AcceptedCell {
    let mut counters = portable_counters(cell, record, rules);
    // A value that moved within its tolerance keeps its accepted one. Otherwise every accept would
    // change the file, and a slow drift would never add up to a failure.
    for (name, counter) in &mut counters {
        let precision = rules.precision(record.metrics.get(name));
        if let Some(old) = earlier.and_then(|it| it.counters.get(name))
            && old.values != counter.values
            && counter_change(name, [Some(old), Some(counter)], precision).is_none()
        {
            *counter = old.clone();
        }
    }
    let is_stable = cell.answer_detail.unstable.is_none();
    AcceptedCell {
        variant: cell.variant.clone(),
        params: cell.params.clone().sorted_by(|a, _, b, _| a.cmp(b)).collect(),
        extra: false,
        listed: rules.variants.get(&cell.variant).is_some_and(|it| it.cases.is_some()),
        answer: if is_stable { cell.answer.clone() } else { Default::default() },
        counters,
    }
}

/// Whether an accepted cell that the lane does not declare may exist all the same. `--set` may have
/// made it, or it may be a case of a variant that was not selected and so never listed its cases.
pub(crate) fn may_still_exist(cell: &AcceptedCell, record: &Record, rules: &Rules) -> bool {
    let Some(variant) = rules.variants.get(&cell.variant) else { return false };
    let same_axes = rules.axes.len() == cell.params.len()
        && rules.axes.keys().all(|axis| cell.params.contains_key(axis));
    let was_asked = || {
        variant.cases.is_some()
            || record.cells.iter().any(|it| it.is_ok() && it.variant == cell.variant)
    };
    same_axes && (cell.extra || (cell.listed && !was_asked()))
}
