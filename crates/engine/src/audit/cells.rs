//! Starts some of the old side's cells once more, watched and apart from the measuring.

use std::collections::HashSet;

use evidence_harness::Value;
use evidence_model::{Cell, Record, Result};
use evidence_observe::Watch;
use evidence_process::Step;

use super::watching::{say_unchecked, watched};
use crate::launch::Pass;
use crate::plan::Plan;
use crate::running::RunningCell;
use crate::session::Session;
use crate::workspace::Workspace;

/// The cells that failed while they were watched, each as the index of its side and its own.
pub(crate) struct FailedStarts(Vec<(usize, usize)>);

/// Call this once every side is built, because today's build changes files of the working tree.
pub(crate) fn audit_cells(plans: &[&Plan], session: &Session) -> Result<FailedStarts> {
    let mut failed = Vec::new();
    for (side, plan) in plans.iter().enumerate().filter(|(_, plan)| plan.stands_for.is_some()) {
        let (cells, mut covered) = (plan.cells(), HashSet::new());
        for (index, cell) in cells.iter().enumerate() {
            if plan.broken.contains_key(&cell.variant) || !may_run_other_code(cell, &mut covered) {
                continue;
            }
            session.progress(&format!("{}: checking the old side", plan.lane.name), 0, 0);
            let start = |watch| run_cell(plan, cell, watch, session);
            if let Some(Err(_)) = watched(plan.variant(cell), plan, session, start)? {
                failed.push((side, index));
            }
        }
    }
    Ok(FailedStarts(failed))
}

impl FailedStarts {
    /// If such a cell could be counted, tracing made it fail. Otherwise its own error is reported.
    pub fn report(self, plans: &[&Plan], records: &[Record]) {
        for (side, index) in self.0 {
            let cell = &records[side].cells[index];
            if cell.is_ok() {
                say_unchecked(plans[side], &format!("`{}` fails when traced", cell.name()));
            }
        }
    }
}

/// A variant, and the axis and value that it has been started with, if any.
type Start<'a> = (&'a str, Option<(&'a String, &'a Value)>);

/// True for a variant's first cell, and for its first with each value that is not a number. A
/// number is usually a size, while a word often selects a module or a program.
fn may_run_other_code<'a>(cell: &'a Cell, covered: &mut HashSet<Start<'a>>) -> bool {
    let choices = cell.params.iter().filter(|it| matches!(it.1, Value::Text(_) | Value::Bool(_)));
    let before = covered.len();
    covered.extend(choices.map(Some).chain([None]).map(|choice| (&*cell.variant, choice)));
    covered.len() > before
}

fn run_cell(plan: &Plan, cell: &Cell, watch: Watch, session: &Session) -> Step<()> {
    let mut workspace = Workspace::empty(plan, session)?;
    workspace.watch = Some(watch);
    workspace.set_up(plan, cell, session)?;
    let mut running = RunningCell::start(&workspace.context(plan, cell, session)?, Pass::Counting)?;
    (0..running.inputs()).try_for_each(|input| running.count(input, false).map(drop))?;
    running.finish().map(drop)
}
