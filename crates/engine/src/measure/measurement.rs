//! The cells being measured, with their scratch folders and what is known of them so far.

use std::collections::HashSet;

use evidence_analysis::second_look;
use evidence_model::metric::Figure;
use evidence_model::metric::catalogue::{INSTRUCTIONS, declaration_of_counter};
use evidence_model::{Cell, CellStatus, Message, Record, Result, StagedSample, grid};
use evidence_process::{Fault, Step};
use indexmap::IndexMap;

use super::instructions::InstructionCounter;
use super::ready_cell::{ReadyCell, start};
use crate::answer::{Answer, first_difference};
use crate::counting;
use crate::instrument::clock::TimingState;
use crate::launch::Pass;
use crate::plan::Plan;
use crate::session::Session;
use crate::workspace::Workspace;

/// One cell of one side.
pub(super) struct Entry {
    /// An index into the plans and the records.
    pub side: usize,
    /// An index into that record's cells.
    pub cell: usize,
    /// An index into its point's workspaces.
    pub workspace: Option<usize>,
    pub timing: TimingState,
    pub wants_instructions: bool,
}

/// The cells of all sides that have the same values of the axes, and so take turns.
#[derive(Default)]
pub(super) struct Point {
    pub entries: Vec<Entry>,
    pub workspaces: Vec<Workspace>,
}

/// The records while they are being filled, one for each side.
pub(super) struct Measurement<'a> {
    pub plans: &'a [&'a Plan],
    pub session: &'a Session,
    pub records: Vec<Record>,
    pub points: Vec<Point>,
    pub instructions: InstructionCounter,
    /// Whether a timing pass follows, for which the scratch folders must stay.
    will_time: bool,
}

impl<'a> Measurement<'a> {
    pub fn new(plans: &'a [&'a Plan], session: &'a Session, will_time: bool) -> Self {
        let records: Vec<Record> = plans.iter().map(|plan| plan.blank_record(session)).collect();
        let mut points: IndexMap<grid::Key, Point> = IndexMap::new();
        for (side, record) in records.iter().enumerate() {
            let to_count = second_look::to_count(&record.cells, &plans[plans.len() - 1].rules);
            let to_count: HashSet<usize> = to_count.into_iter().collect();
            for (cell, about) in record.cells.iter().enumerate() {
                let wants_instructions = to_count.contains(&cell);
                let timing =
                    TimingState { warm_up: plans[side].lane.warm_up, ..Default::default() };
                let entry = Entry { side, cell, workspace: None, timing, wants_instructions };
                points.entry(grid::key("", &about.params)).or_default().entries.push(entry);
            }
        }
        let points = points.into_values().collect();
        Self {
            plans,
            session,
            records,
            points,
            instructions: InstructionCounter::default(),
            will_time,
        }
    }

    /// Each cell as (side, index), with its point and its position among that point's entries.
    pub fn places(&self) -> impl Iterator<Item = ((usize, usize), (usize, usize))> {
        self.points.iter().enumerate().flat_map(|(index, point)| {
            let entries = point.entries.iter().enumerate();
            entries.map(move |(position, entry)| ((entry.side, entry.cell), (index, position)))
        })
    }

    pub fn cell(&self, entry: &Entry) -> &Cell {
        &self.records[entry.side].cells[entry.cell]
    }

    pub fn count_all(&mut self) -> Result<()> {
        for index in 0..self.points.len() {
            let mut point = std::mem::take(&mut self.points[index]);
            let counted = self.count_point(&mut point, index);
            if !self.will_time {
                self.clean_up(&mut point);
            }
            self.points[index] = point;
            counted?;
        }
        Ok(())
    }

    fn count_point(&mut self, point: &mut Point, index: usize) -> Result<()> {
        for position in 0..point.entries.len() {
            let entry = &point.entries[position];
            let activity =
                format!("{}: counting {}", self.records[entry.side].lane, self.cell(entry).name());
            self.session.progress(&activity, index, self.points.len());
            if let Err(fault) = self.count_cell(point, position) {
                self.record_fault(point, position, fault)?;
            }
        }
        self.compare_answers(point);
        for entry in &mut point.entries {
            entry.timing.answers.iter_mut().for_each(Answer::shrink);
            if self.cell(entry).answer_detail.unstable.is_some() {
                entry.timing.answers.clear();
            }
        }
        Ok(())
    }

    fn count_cell(&mut self, point: &mut Point, position: usize) -> Step<()> {
        let workspace = self.workspace_for(point, position)?;
        let (entry, workspace) = (&mut point.entries[position], &point.workspaces[workspace]);
        let (plan, record) = (self.plans[entry.side], &mut self.records[entry.side]);
        let cell = &mut record.cells[entry.cell];
        // A peak is never quite the same twice. A `check` that does not need it leaves it out, so
        // that the same code gives the same cells.
        let with_memory =
            self.will_time || self.plans.len() > 1 || plan.rules.names(Figure::PeakMemory.name());
        let repeats = counting::count(
            || start(plan, cell, workspace, Pass::Counting, self.session),
            with_memory,
        )?;
        entry.timing.inputs = repeats.inputs();
        entry.timing.answers =
            repeats.record(cell, &mut record.metrics, plan, &workspace.scrubber(plan))?;
        if entry.wants_instructions {
            self.session.progress(
                &format!("{}: counting the instructions of {}", record.lane, cell.name()),
                0,
                0,
            );
            let ready =
                ReadyCell { plan, workspace, session: self.session, inputs: entry.timing.inputs };
            self.instructions.count(&ready, cell)?;
            record.metrics.0.insert(INSTRUCTIONS.into(), declaration_of_counter(INSTRUCTIONS));
        }
        Ok(())
    }

    /// Returns to a cell that has been counted, and sets it up again if it was cleaned up.
    pub fn revisit(
        &mut self,
        (index, position): (usize, usize),
        activity: &str,
        work: impl FnOnce(&mut InstructionCounter, &ReadyCell, &mut Cell) -> Step<()>,
    ) -> Result<()> {
        let mut point = std::mem::take(&mut self.points[index]);
        let known = point.entries[position].workspace;
        let done =
            known.map_or_else(|| self.workspace_for(&mut point, position), Ok).and_then(|at| {
                let entry = &point.entries[position];
                let (plan, record) = (self.plans[entry.side], &mut self.records[entry.side]);
                let (cell, session) = (&mut record.cells[entry.cell], self.session);
                session.progress(&format!("{}: {activity} {}", record.lane, cell.name()), 0, 0);
                let ready = ReadyCell {
                    plan,
                    workspace: &point.workspaces[at],
                    session,
                    inputs: entry.timing.inputs,
                };
                if known.is_none() {
                    ready.fill_caches(cell)?;
                }
                work(&mut self.instructions, &ready, cell)
            });
        let outcome = done.or_else(|fault| self.record_fault(&point, position, fault));
        if !self.will_time {
            self.clean_up(&mut point);
        }
        self.points[index] = point;
        outcome
    }

    /// The cell's scratch folder, set up unless it shares one that already is.
    fn workspace_for(&self, point: &mut Point, position: usize) -> Step<usize> {
        let entry = &point.entries[position];
        let (plan, cell) = (self.plans[entry.side], self.cell(entry));
        if let Some(fault) = plan.broken.get(&cell.variant) {
            return Err(fault.clone());
        }
        let mut neighbours =
            point.entries.iter().filter(|it| it.side == entry.side && plan.lane.share_setup);
        if let Some(shared) = neighbours.find_map(|neighbour| neighbour.workspace) {
            point.entries[position].workspace = Some(shared);
            return point.workspaces[shared].failed_setup.clone().map_or(Ok(shared), Err);
        }
        let index = point.workspaces.len();
        point.workspaces.push(Workspace::empty(plan, self.session)?);
        point.entries[position].workspace = Some(index);
        point.workspaces[index].set_up(plan, cell, self.session).map(|()| index)
    }

    /// Notes where each answer first differs from that of the first variant of its side, and from
    /// that of the same variant on the oldest side.
    fn compare_answers(&mut self, point: &Point) {
        let answered = || point.entries.iter().filter(|entry| !entry.timing.answers.is_empty());
        let entries = point.entries.iter().enumerate();
        for (position, entry) in entries.filter(|(_, entry)| !entry.timing.answers.is_empty()) {
            let is_twin = |old: &&Entry| {
                old.side < entry.side && self.cell(old).variant == self.cell(entry).variant
            };
            let from_old = answered()
                .find(is_twin)
                .and_then(|old| first_difference(&entry.timing.answers, &old.timing.answers));
            let from_old = from_old.map(|how| self.scrub(point, position, &how));
            self.records[entry.side].cells[entry.cell].answer_detail.from_old = from_old;
            let first = answered().find(|first| first.side == entry.side);
            if let Some(first) = first.filter(|first| first.cell < entry.cell) {
                let how = first_difference(&entry.timing.answers, &first.timing.answers);
                let how = how.map(|how| self.scrub(point, position, &how));
                self.records[entry.side].cells[entry.cell].answer_detail.difference = how;
            }
        }
    }

    /// Marks the cell as not measured, or passes on a fault that ends the whole command.
    pub fn record_fault(&mut self, point: &Point, position: usize, fault: Fault) -> Result<()> {
        let (status, message) = match fault {
            Fault::Failed(message) => (CellStatus::Error, message),
            Fault::TimedOut(message) => (CellStatus::Timeout, message),
            fatal => return Err(fatal.into()),
        };
        // Whatever a program wrote comes after the first line of a fault's message.
        let cause = message.lines().next().unwrap_or_default().to_string();
        let message = self.scrub(point, position, &Message::quoting(cause, message));
        let entry = &point.entries[position];
        let cell = &mut self.records[entry.side].cells[entry.cell];
        (cell.status, cell.error) = (status, Some(message));
        cell.runs.clear();
        Ok(())
    }

    pub fn scrub(&self, point: &Point, position: usize, text: &Message) -> Message {
        let entry = &point.entries[position];
        let plan = self.plans[entry.side];
        entry.workspace.map_or_else(
            || text.map(|it| plan.scrubber.scrub(it)),
            |workspace| text.map(|it| point.workspaces[workspace].scrubber(plan).scrub(it)),
        )
    }

    fn clean_up(&mut self, point: &mut Point) {
        for workspace in 0..point.workspaces.len() {
            let Err(fault) = point.workspaces[workspace].clean_up() else { continue };
            let user = point
                .entries
                .iter()
                .position(|it| it.workspace == Some(workspace) && self.cell(it).is_ok());
            // A cell's own fault says more than a cleanup that failed because of it.
            let _ = user.map(|position| self.record_fault(point, position, fault));
        }
        point.workspaces.clear();
        point.entries.iter_mut().for_each(|entry| entry.workspace = None);
    }

    pub fn finish(mut self) -> Vec<Record> {
        for mut point in std::mem::take(&mut self.points) {
            for entry in &mut point.entries {
                let timing = std::mem::take(&mut entry.timing);
                let cell = &mut self.records[entry.side].cells[entry.cell];
                cell.batch = timing.pace.map(|pace| pace.batch).filter(|batch| *batch > 1);
                let mut staged = timing.staged;
                staged.sort_by_key(|(total_ns, _)| *total_ns);
                let middle = staged.len().saturating_sub(1) / 2;
                let median = staged.into_iter().nth(middle).filter(|_| cell.is_ok());
                cell.median_sample = median.map(|(total_ns, stages)| {
                    let plan = self.plans[entry.side];
                    let workspace = entry.workspace.map(|it| &point.workspaces[it]);
                    let scrubber = workspace.map_or(plan.scrubber.clone(), |it| it.scrubber(plan));
                    StagedSample {
                        total_ns,
                        stages_ns: counting::stages_for_storing(stages, &scrubber),
                    }
                });
            }
            self.clean_up(&mut point);
        }
        self.records
    }
}
