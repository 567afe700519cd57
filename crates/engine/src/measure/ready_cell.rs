//! Starting the programs of a cell whose scratch folder is set up.

use evidence_model::Cell;
use evidence_model::lane::Subject;
use evidence_process::Step;

use crate::launch::Pass;
use crate::plan::Plan;
use crate::running::{RunningCell, inputs_changed};
use crate::session::Session;
use crate::subject;
use crate::workspace::Workspace;

/// What a pass after the counting pass needs in order to start a cell.
pub(super) struct ReadyCell<'a> {
    pub plan: &'a Plan,
    pub workspace: &'a Workspace,
    pub session: &'a Session,
    pub inputs: usize,
}

impl ReadyCell<'_> {
    /// Fills the caches on disk as the counting pass did, for a scratch folder that was set up anew.
    /// It is a run of its own, so that it stays out of the next pass's counts and profiles.
    pub fn fill_caches(&self, cell: &Cell) -> Step<()> {
        if !matches!(self.plan.variant(cell).subject, Subject::Command(_)) {
            return Ok(());
        }
        let mut running = start(self.plan, cell, self.workspace, Pass::Counting, self.session)?;
        running.warm_up()?;
        running.stop()
    }

    /// A command needs no warm-up, since an earlier run has filled the caches on disk.
    pub fn start_warm(&self, cell: &Cell, pass: Pass) -> Step<RunningCell> {
        let mut running = start(self.plan, cell, self.workspace, pass, self.session)?;
        if running.inputs() != self.inputs {
            return Err(inputs_changed());
        }
        if running.is_stateful() {
            running.warm_up()?;
        }
        Ok(running)
    }
}

pub(super) fn start(
    plan: &Plan,
    cell: &Cell,
    workspace: &Workspace,
    pass: Pass,
    session: &Session,
) -> Step<RunningCell> {
    if subject::builds_its_own_fixture(&plan.variant(cell).subject) {
        workspace.reset()?;
    }
    let mut context = workspace.context(plan, cell, session)?;
    context.timeout = context.timeout.saturating_mul(pass.slowdown());
    context.case.no_answer |= pass.is_bare();
    RunningCell::start(&context, pass)
}
