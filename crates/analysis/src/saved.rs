//! Preparing a saved result to be judged by today's lane.

use evidence_model::rules::gate_text;
use evidence_model::{Cell, LaneResult, Record, Rules, grid};

use crate::summary::summarise_cells;

/// The saved measurements of the cells that the lane has today, and the rules to judge them by.
/// A cell that the lane has gained since counts as not measured. Gates that were given with
/// `--gate` stay, since no lane file has them.
pub fn under_new_rules(saved: LaneResult, mut rules: Rules) -> (Record, Rules) {
    let typed = saved.rules.gates.into_iter();
    rules.gates.extend(typed.filter(|(name, gate)| *name == gate_text::describe(gate)));

    let mut cells = grid::cells(&rules, &saved.record.selection);
    for cell in &mut cells {
        cell.error = Some("the saved result lacks this cell; run the lane again".into());
    }
    let mut measured: Vec<Cell> = saved.record.cells;
    for [old, new] in grid::shared(&measured, &cells) {
        cells[new] = std::mem::take(&mut measured[old]);
    }
    summarise_cells(&mut cells, saved.record.timing);
    (Record { cells, ..saved.record }, rules)
}
