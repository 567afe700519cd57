//! The timing pass: rounds over every point, then more for the cells whose verdicts are open.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use evidence_analysis::interval::FIRST_LOOK;
use evidence_analysis::{names, stopping, summary};
use evidence_model::{Result, Timing, words};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::effort::Effort;
use super::measurement::{Measurement, Point, start};
use crate::instrument::clock::{self, Participant, Turns};
use crate::launch::Pass;

const DEFAULT_BUDGET: Duration = Duration::from_secs(10);

/// The cells that need another round, as (side, index).
type Wanted = BTreeSet<(usize, usize)>;

pub(super) fn time_all(
    measurement: &mut Measurement,
    effort: Effort,
    timing: Timing,
) -> Result<()> {
    let lane = &measurement.plans[measurement.plans.len() - 1].lane;
    let budget = effort.budget.or(lane.budget).unwrap_or(DEFAULT_BUDGET);
    let mut random = ChaCha8Rng::seed_from_u64(measurement.session.provenance.seed);
    let mut turns: Vec<Turns> =
        measurement.points.iter().map(|point| Turns::new(point.entries.len())).collect();
    // With two or three variants, a sixth round gives each every position equally often.
    let balanced =
        matches!(measurement.points.iter().map(|point| point.entries.len()).max(), Some(2 | 3));
    let full_rounds = effort.runs.unwrap_or(FIRST_LOOK + usize::from(balanced));
    let began = Instant::now();
    let (mut wanted, mut next_look) = (None, full_rounds);
    for round in 0.. {
        let is_extra = round >= full_rounds;
        if is_extra && (effort.runs.is_some() || began.elapsed() >= budget) {
            break;
        }
        if round == next_look {
            wanted = Some(unsettled(measurement, timing, effort.lanes));
            next_look = stopping::next_look(round);
        }
        if wanted.as_ref().is_some_and(Wanted::is_empty) {
            break;
        }
        let mut order: Vec<usize> = (0..measurement.points.len()).collect();
        order.shuffle(&mut random);
        for (done, &index) in order.iter().enumerate() {
            match &wanted {
                None => {
                    let activity =
                        format!("{}: timing, round {} of {full_rounds}", lane.name, round + 1);
                    measurement.session.progress(
                        &activity,
                        round * order.len() + done,
                        full_rounds * order.len(),
                    );
                }
                Some(_) if began.elapsed() >= budget => break,
                Some(cells) => {
                    let open = words::plural(cells.len(), "unsettled cell");
                    let activity = format!("{}: round {} for {open}", lane.name, round + 1);
                    measurement.session.progress(
                        &activity,
                        began.elapsed().as_millis() as usize,
                        budget.as_millis() as usize,
                    );
                }
            }
            let mut point = std::mem::take(&mut measurement.points[index]);
            let outcome = visit(
                measurement,
                &mut point,
                round,
                wanted.as_ref(),
                &mut turns[index],
                &mut random,
            );
            measurement.points[index] = point;
            outcome?;
        }
        if round == 0 {
            check_stage_names(measurement)?;
        }
    }
    Ok(())
}

fn unsettled(measurement: &mut Measurement, timing: Timing, lanes: usize) -> Wanted {
    let ([record], [plan]) = (&mut measurement.records[..], measurement.plans) else {
        return stopping::unsettled_between(&measurement.records, timing, lanes);
    };
    // Only gates on sampled metrics read the cells' summaries, which cost time at every look.
    if plan.rules.gates.values().any(|gate| record.metrics.get(&gate.metric).is_sampled()) {
        summary::summarise_cells(&mut record.cells, record.timing);
    }
    stopping::unsettled(record, &plan.rules).into_iter().map(|cell| (0, cell)).collect()
}

/// A program names its stages only while it is timed, so a misspelt one shows after a round.
fn check_stage_names(measurement: &Measurement) -> Result<()> {
    let entries = measurement.points.iter().flat_map(|point| &point.entries);
    let samples = entries.flat_map(|entry| &entry.timing.staged);
    let recorded = samples.flat_map(|(_, stages)| stages.keys().map(String::as_str)).collect();
    let plan = measurement.plans[measurement.plans.len() - 1];
    names::check_stages(&recorded, &plan.rules).map_err(|problem| plan.lane.source.blame(&problem))
}

fn visit(
    measurement: &mut Measurement,
    point: &mut Point,
    round: usize,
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
    let outcomes = clock::round(round, &mut participants.collect::<Vec<_>>(), turns, random);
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
