//! The timing pass: rounds over every point, then more for the cells whose verdicts are open.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use evidence_analysis::interval::FIRST_LOOK;
use evidence_analysis::stopping::{self, Question};
use evidence_analysis::{names, summary};
use evidence_model::{Result, Timing, words};
use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::agenda::{Agenda, CellPlace};
use super::effort::Effort;
use super::measurement::{Measurement, Point};
use super::ready_cell::start;
use crate::instrument::clock::{self, Participant, RunLength, Turns, Visit};
use crate::launch::Pass;

const DEFAULT_BUDGET: Duration = Duration::from_secs(10);
/// How long a comparison of revisions goes on, by default, for a slowdown that it cannot rule out.
const DEFAULT_OVERTIME: Duration = Duration::from_secs(60);

/// The cells that take part in a round.
type Wanted = BTreeSet<CellPlace>;
/// Each cell's point, and its position among that point's entries.
type Places = HashMap<CellPlace, (usize, usize)>;

/// What the rounds remember about a point.
struct Schedule {
    turns: Turns,
    visits: usize,
    length: RunLength,
}

struct Rounds<'a, 'b> {
    measurement: &'a mut Measurement<'b>,
    schedules: Vec<Schedule>,
    random: ChaCha8Rng,
    began: Instant,
}

pub(super) fn time_all(
    measurement: &mut Measurement,
    effort: Effort,
    timing: Timing,
) -> Result<()> {
    let schedule = |point: &Point| Schedule {
        turns: Turns::new(point.entries.len()),
        visits: 0,
        length: RunLength::USUAL,
    };
    let schedules = measurement.points.iter().map(schedule).collect();
    let random = ChaCha8Rng::seed_from_u64(measurement.session.provenance.seed);
    // With two or three variants, a sixth round gives each every position equally often.
    let balanced =
        matches!(measurement.points.iter().map(|point| point.entries.len()).max(), Some(2 | 3));
    let full_rounds = effort.runs.unwrap_or(FIRST_LOOK + usize::from(balanced));
    let mut rounds = Rounds { measurement, schedules, random, began: Instant::now() };
    rounds.take_full(full_rounds)?;
    if effort.runs.is_none() { rounds.take_extra(full_rounds, effort, timing) } else { Ok(()) }
}

impl Rounds<'_, '_> {
    fn take_full(&mut self, rounds: usize) -> Result<()> {
        for round in 0..rounds {
            let order = self.shuffled_points();
            for (done, &point) in order.iter().enumerate() {
                let activity = format!("timing, round {} of {rounds}", round + 1);
                self.progress(&activity, round * order.len() + done, rounds * order.len());
                self.visit(point, round, None)?;
            }
            if round == 0 {
                check_stage_names(self.measurement)?;
            }
        }
        Ok(())
    }

    /// Rounds for the open questions, until they are settled or the budget has ended.
    fn take_extra(&mut self, first: usize, effort: Effort, timing: Timing) -> Result<()> {
        let plans = self.measurement.plans;
        let chosen = effort.budget.or(plans[plans.len() - 1].lane.budget);
        let budget = chosen.unwrap_or(DEFAULT_BUDGET);
        let limit = chosen.unwrap_or(if plans.len() > 1 { DEFAULT_OVERTIME } else { budget });
        let places: Places = self.measurement.places().collect();
        let (mut agenda, mut questions, mut next_look) = (Agenda::default(), Vec::new(), first);
        for round in first.. {
            if self.began.elapsed() >= limit {
                break;
            }
            let is_overtime = self.began.elapsed() >= budget;
            if round == next_look {
                (questions, next_look) =
                    (self.open_questions(effort, timing), stopping::next_look(round));
            }
            questions.retain(|question| question.decides_the_outcome || !is_overtime);
            if questions.is_empty() {
                break;
            }
            let points = &self.measurement.points;
            let wanted = agenda.next(&questions, |cell| {
                points[places[&cell].0].entries[places[&cell].1].timing.cost
            });
            self.set_run_lengths(&questions, &wanted, &places);
            let visited: BTreeSet<usize> = wanted.iter().map(|cell| places[cell].0).collect();
            let mut order = Vec::from_iter(visited);
            order.shuffle(&mut self.random);
            let activity = format!(
                "round {} for {}",
                round + 1,
                words::plural(questions.len(), "open verdict")
            );
            for point in order {
                let elapsed = self.began.elapsed();
                if elapsed >= limit {
                    break;
                }
                let end = if is_overtime { limit } else { budget };
                self.progress(&activity, elapsed.as_millis() as usize, end.as_millis() as usize);
                self.visit(point, round, Some(&wanted))?;
            }
        }
        Ok(())
    }

    /// Runs double while a question needs longer ones, and return to their usual length after it,
    /// since whatever else is open gains more from fresh processes.
    fn set_run_lengths(&mut self, questions: &[Question], wanted: &Wanted, places: &Places) {
        let due = questions.iter().filter(|question| wanted.contains(&question.cells[0]));
        for (point, questions) in due.into_group_map_by(|question| places[&question.cells[0]].0) {
            let length = &mut self.schedules[point].length;
            let is_too_short = questions.iter().any(|it| it.needs_longer_runs);
            *length = RunLength {
                stretch: if is_too_short { length.stretch.saturating_mul(2) } else { 1 },
                least_samples: questions.iter().map(|it| it.missing_samples).max().unwrap_or(0),
            };
        }
    }

    fn open_questions(&mut self, effort: Effort, timing: Timing) -> Vec<Question> {
        let Measurement { records, plans, .. } = &mut *self.measurement;
        let rules = &plans[plans.len() - 1].rules;
        // Only gates on sampled metrics read the cells' summaries, which cost time at every look.
        if let Some(last) = records.last_mut()
            && rules.gates.values().any(|gate| last.metrics.get(&gate.metric).is_sampled())
        {
            summary::summarise_cells(&mut last.cells, last.timing);
        }
        match &records[..] {
            [record] => stopping::within(record, rules, effort.goal),
            sides => stopping::between(sides, rules, timing, effort.goal),
        }
    }

    fn shuffled_points(&mut self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.schedules.len()).collect();
        order.shuffle(&mut self.random);
        order
    }

    fn progress(&self, activity: &str, done: usize, total: usize) {
        let Measurement { records, session, .. } = &*self.measurement;
        session.progress(&format!("{}: {activity}", records[0].lane), done, total);
    }

    fn visit(&mut self, index: usize, round: usize, wanted: Option<&Wanted>) -> Result<()> {
        let schedule = &mut self.schedules[index];
        let visit = Visit { round, number: schedule.visits, length: schedule.length };
        schedule.visits += 1;
        let mut point = std::mem::take(&mut self.measurement.points[index]);
        let outcome = run_point(
            self.measurement,
            &mut point,
            visit,
            wanted,
            &mut schedule.turns,
            &mut self.random,
        );
        self.measurement.points[index] = point;
        outcome
    }
}

/// A program names its stages only while it is timed, so a misspelt one shows after a round.
fn check_stage_names(measurement: &Measurement) -> Result<()> {
    let entries = measurement.points.iter().flat_map(|point| &point.entries);
    let samples = entries.flat_map(|entry| &entry.timing.staged);
    let recorded = samples.flat_map(|(_, stages)| stages.keys().map(String::as_str)).collect();
    let plan = measurement.plans[measurement.plans.len() - 1];
    names::check_stages(&recorded, &plan.rules).map_err(|problem| plan.lane.source.blame(&problem))
}

fn run_point(
    measurement: &mut Measurement,
    point: &mut Point,
    visit: Visit,
    wanted: Option<&Wanted>,
    turns: &mut Turns,
    random: &mut ChaCha8Rng,
) -> Result<()> {
    let (workspaces, session) = (&point.workspaces, measurement.session);
    let participants = point.entries.iter_mut().map(|entry| {
        let (plan, cell) =
            (measurement.plans[entry.side], &measurement.records[entry.side].cells[entry.cell]);
        let is_wanted = wanted.is_none_or(|cells| cells.contains(&(entry.side, entry.cell)));
        let workspace = &workspaces[entry
            .workspace
            .filter(|_| is_wanted && cell.is_ok() && entry.timing.wrong.is_none())?];
        let start = Box::new(move || start(plan, cell, workspace, Pass::Timing, session));
        Some(Participant { start, state: &mut entry.timing })
    });
    let outcomes = clock::round(visit, &mut participants.collect::<Vec<_>>(), turns, random);
    for (position, outcome) in outcomes.into_iter().enumerate() {
        let entry = &point.entries[position];
        match outcome {
            Some(Ok(run)) => {
                let wrong =
                    entry.timing.wrong.as_ref().map(|how| measurement.scrub(point, position, how));
                let cell = &mut measurement.records[entry.side].cells[entry.cell];
                cell.runs.push(run);
                cell.answer_detail.wrong = wrong;
            }
            Some(Err(fault)) => measurement.record_fault(point, position, fault)?,
            None => {}
        }
    }
    Ok(())
}
