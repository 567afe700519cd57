//! The cells being measured, with their scratch folders and what is known of them so far.

use std::time::Duration;

use evidence_analysis::{Cell, CellStatus, LaneResult, Source, StagedSample, grid};
use indexmap::IndexMap;

use crate::answer::{Answer, first_difference};
use crate::error::{Fault, Step};
use crate::plan::{Plan, duration};
use crate::site::Site;
use crate::subject::{Pass, Subject};
use crate::timing::History;
use crate::{Result, Session, counting};

/// One cell of one side.
pub(super) struct Entry {
    pub side: usize,
    pub cell: usize,
    /// An index into its point's sites.
    pub site: Option<usize>,
    pub history: History,
}

/// The cells of all sides that have the same values of the axes, and so take turns.
#[derive(Default)]
pub(super) struct Point {
    pub entries: Vec<Entry>,
    pub sites: Vec<Site>,
}

pub(super) struct Bench<'a> {
    pub plans: &'a [&'a Plan],
    pub session: &'a Session,
    pub results: Vec<LaneResult>,
    pub points: Vec<Point>,
}

pub(super) fn start(
    plan: &Plan,
    cell: &Cell,
    site: &Site,
    pass: Pass,
    session: &Session,
) -> Step<Subject> {
    if plan.variant(cell).worker.is_some() {
        site.reset_for_worker()?;
    }
    Subject::start(&site.place(plan, cell, session)?, pass)
}

impl<'a> Bench<'a> {
    pub fn new(plans: &'a [&'a Plan], session: &'a Session) -> Self {
        let results: Vec<LaneResult> =
            plans.iter().map(|plan| plan.blank_result(session)).collect();
        let mut points: IndexMap<grid::Key, Point> = IndexMap::new();
        for (side, result) in results.iter().enumerate() {
            let warm_up = duration(&plans[side].file.spec.warmup, Duration::from_millis(2));
            for (cell, about) in result.cells.iter().enumerate() {
                let entry = Entry {
                    side,
                    cell,
                    site: None,
                    history: History { warm_up, ..History::default() },
                };
                points.entry(grid::key("", &about.params)).or_default().entries.push(entry);
            }
        }
        let points = points.into_values().collect();
        Self { plans, session, results, points }
    }

    pub fn cell(&self, entry: &Entry) -> &Cell {
        &self.results[entry.side].cells[entry.cell]
    }

    /// With `keep_sites`, the scratch folders stay for the timing pass.
    pub fn count_all(&mut self, keep_sites: bool) -> Result<()> {
        for index in 0..self.points.len() {
            let mut point = std::mem::take(&mut self.points[index]);
            let counted = self.count_point(&mut point, index);
            if !keep_sites {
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
                format!("{}: counting {}", self.results[entry.side].lane, self.cell(entry).name());
            self.session.progress(&activity, index, self.points.len());
            match self.count_cell(point, position) {
                Ok(answers) => point.entries[position].history.answers = answers,
                Err(fault) => self.record_fault(point, position, fault)?,
            }
        }
        self.compare_answers(point);
        for entry in &mut point.entries {
            entry.history.inputs = entry.history.answers.len();
            entry.history.answers.iter_mut().for_each(Answer::shrink);
            if self.cell(entry).answer_detail.unstable.is_some() {
                entry.history.answers.clear();
            }
        }
        Ok(())
    }

    fn count_cell(&mut self, point: &mut Point, position: usize) -> Step<Vec<Answer>> {
        let site = self.site_for(point, position)?;
        let (entry, site) = (&point.entries[position], &point.sites[site]);
        let (plan, cell) =
            (self.plans[entry.side], &mut self.results[entry.side].cells[entry.cell]);
        let repeats = counting::count(|| start(plan, cell, site, Pass::Counting, self.session))?;
        let filters = plan.file.spec.counters.iter();
        let filters: Vec<_> =
            filters.filter_map(|(name, it)| Some((name, it.statements.as_ref()?))).collect();
        let answers = repeats.record(cell, &filters, &site.scrubber(plan));
        // Unless they were asked for, a runtime's own paths would only fill a committed result
        // with this machine's layout.
        if !plan.variant(cell).observe.unwrap_or(plan.file.spec.observe) {
            let unasked = cell.counter_details.iter_mut().filter(|(name, it)| {
                it.source == Source::Observed && !plan.rules.tracks(name, it.source)
            });
            unasked.for_each(|(_, detail)| (detail.labels, detail.caveat) = Default::default());
        }
        Ok(answers)
    }

    /// The cell's scratch folder, set up unless it shares one that already is.
    fn site_for(&self, point: &mut Point, position: usize) -> Step<usize> {
        let entry = &point.entries[position];
        let (plan, cell) = (self.plans[entry.side], self.cell(entry));
        if let Some(fault) = plan.broken.get(&cell.variant) {
            return Err(fault.clone());
        }
        let mut neighbours =
            point.entries.iter().filter(|it| it.side == entry.side && plan.file.spec.share_setup);
        if let Some(shared) = neighbours.find_map(|neighbour| neighbour.site) {
            point.entries[position].site = Some(shared);
            return point.sites[shared].failed_setup.clone().map_or(Ok(shared), Err);
        }
        let index = point.sites.len();
        point.sites.push(Site::empty(plan, self.session)?);
        point.entries[position].site = Some(index);
        point.sites[index].set_up(plan, cell, self.session).map(|()| index)
    }

    /// Notes where each answer first differs from that of the first variant of its side.
    fn compare_answers(&mut self, point: &Point) {
        let answered = || point.entries.iter().filter(|entry| !entry.history.answers.is_empty());
        for (position, entry) in point.entries.iter().enumerate() {
            let is_twin = |old: &&Entry| {
                old.side < entry.side && self.cell(old).variant == self.cell(entry).variant
            };
            let from_old = answered()
                .find(is_twin)
                .and_then(|old| first_difference(&entry.history.answers, &old.history.answers));
            let from_old = from_old.map(|how| self.scrub(point, position, &how));
            self.results[entry.side].cells[entry.cell].answer_detail.from_old = from_old;
            let first = answered().find(|first| first.side == entry.side);
            if let Some(first) =
                first.filter(|first| first.cell < entry.cell && self.cell(entry).is_ok())
            {
                let how = first_difference(&entry.history.answers, &first.history.answers);
                let how = how.map(|how| self.scrub(point, position, &how));
                self.results[entry.side].cells[entry.cell].answer_detail.difference = how;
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
        let (entry, message) = (&point.entries[position], self.scrub(point, position, &message));
        let cell = &mut self.results[entry.side].cells[entry.cell];
        (cell.status, cell.error) = (status, Some(message));
        cell.runs.clear();
        Ok(())
    }

    pub fn scrub(&self, point: &Point, position: usize, text: &str) -> String {
        let entry = &point.entries[position];
        let plan = self.plans[entry.side];
        entry.site.map_or_else(
            || plan.scrubber.scrub(text),
            |site| point.sites[site].scrubber(plan).scrub(text),
        )
    }

    fn clean_up(&mut self, point: &mut Point) {
        for site in 0..point.sites.len() {
            let Err(fault) = point.sites[site].clean_up() else { continue };
            let user =
                point.entries.iter().position(|it| it.site == Some(site) && self.cell(it).is_ok());
            // A cell's own fault says more than a cleanup that failed because of it.
            let _ = user.map(|position| self.record_fault(point, position, fault));
        }
        point.sites.clear();
        point.entries.iter_mut().for_each(|entry| entry.site = None);
    }

    pub fn finish(mut self) -> Vec<LaneResult> {
        for mut point in std::mem::take(&mut self.points) {
            for entry in &mut point.entries {
                let history = std::mem::take(&mut entry.history);
                let cell = &mut self.results[entry.side].cells[entry.cell];
                cell.batch = history.pace.map(|pace| pace.batch).filter(|batch| *batch > 1);
                let mut staged = history.staged;
                staged.sort_by_key(|(total_ns, _)| *total_ns);
                let middle = staged.len().saturating_sub(1) / 2;
                let median = staged.into_iter().nth(middle).filter(|_| cell.is_ok());
                cell.median_sample =
                    median.map(|(total_ns, stages_ns)| StagedSample { total_ns, stages_ns });
            }
            self.clean_up(&mut point);
        }
        self.results
    }
}
