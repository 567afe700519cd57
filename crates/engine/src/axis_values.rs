//! An axis value from the command line may be a path through the home folder, or a secret. The
//! program gets it as it was typed, and the record gets it masked.

use std::collections::HashSet;

use evidence_harness::Value;
use evidence_model::{Error, Record, Result};
use itertools::Itertools;

use crate::plan::Plan;

pub(crate) fn hide_private(record: &mut Record, plan: &Plan) {
    let stored = as_stored(plan);
    let params = record.cells.iter_mut().flat_map(|cell| cell.params.values_mut());
    for value in params.chain(record.selection.axes.values_mut().flatten()) {
        *value = stored(value);
    }
}

/// Cells are told apart by their stored values. Of two that looked alike, only one would be held
/// to its accepted counts.
pub(crate) fn refuse_lookalikes(plan: &Plan) -> Result<()> {
    let stored = as_stored(plan);
    for (axis, values) in &plan.selection.axes {
        if let Some(shared) = values.iter().map(&stored).duplicates().next() {
            return Err(Error::BadInput(format!(
                "two values of the axis `{axis}` would both be stored as `{shared}`, so their \
                 cells could not be told apart; export each whole value in a variable of its own, \
                 and it is stored as that variable's name"
            )));
        }
    }
    Ok(())
}

/// A value that the lane itself declares is already public, and stays as it is.
fn as_stored(plan: &Plan) -> impl Fn(&Value) -> Value {
    let listed = plan.rules.variants.values().flat_map(|it| it.cases.iter().flatten());
    let declared: HashSet<&Value> =
        plan.rules.axes.values().flatten().chain(listed.flat_map(|case| case.values())).collect();
    move |value| match value {
        Value::Text(text) if !declared.contains(value) => Value::Text(plan.scrubber.scrub(text)),
        _ => value.clone(),
    }
}
