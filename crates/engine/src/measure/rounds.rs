//! The timing pass: rounds over every point, then more for the cells whose verdicts are open.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use evidence_analysis::interval::FIRST_LOOK;
use evidence_analysis::metric::Metric;
use evidence_analysis::{Timing, diff, gates, stopping, words};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::Effort;
use super::bench::{Bench, Point, start};
use crate::Result;
use crate::pace::Turns;
use crate::plan::duration;
use crate::subject::Pass;
use crate::timing::{self, Entrant};

const DEFAULT_BUDGET: Duration = Duration::from_secs(10);

/// Cells, as (side, index).
type Wanted = BTreeSet<(usize, usize)>;

pub(super) fn time_all(bench: &mut Bench, effort: Effort, timing: Timing) -> Result<()> {
    let lane = &bench.plans[bench.plans.len() - 1].file;
    let budget = effort.budget.unwrap_or(duration(&lane.spec.budget, DEFAULT_BUDGET));
    let mut random = ChaCha8Rng::seed_from_u64(bench.session.provenance.seed);
    let mut turns: Vec<Turns> =
        bench.points.iter().map(|point| Turns::new(point.entries.len())).collect();
    // With two or three variants, a sixth round gives each every position equally often.
    let balanced =
        matches!(bench.points.iter().map(|point| point.entries.len()).max(), Some(2 | 3));
    let full_rounds = effort.runs.unwrap_or(FIRST_LOOK + usize::from(balanced));
    let began = Instant::now();
    let (mut wanted, mut next_look) = (None, full_rounds);
    for round in 0.. {
        let is_extra = round >= full_rounds;
        if is_extra && (effort.runs.is_some() || began.elapsed() >= budget) {
            break;
        }
        if round == next_look {
            wanted = Some(unsettled(bench, timing, effort.lanes));
            next_look = stopping::next_look(round);
        }
        if wanted.as_ref().is_some_and(Wanted::is_empty) {
            break;
        }
        let mut order: Vec<usize> = (0..bench.points.len()).collect();
        order.shuffle(&mut random);
        for (done, &index) in order.iter().enumerate() {
            match &wanted {
                None => {
                    let activity =
                        format!("{}: timing, round {} of {full_rounds}", lane.name, round + 1);
                    bench.session.progress(
                        &activity,
                        round * order.len() + done,
                        full_rounds * order.len(),
                    );
                }
                Some(_) if began.elapsed() >= budget => break,
                Some(cells) => {
                    let open = words::plural(cells.len(), "unsettled cell");
                    let activity = format!("{}: round {} for {open}", lane.name, round + 1);
                    bench.session.progress(
                        &activity,
                        began.elapsed().as_millis() as usize,
                        budget.as_millis() as usize,
                    );
                }
            }
            let mut point = std::mem::take(&mut bench.points[index]);
            let outcome =
                visit(bench, &mut point, round, wanted.as_ref(), &mut turns[index], &mut random);
            bench.points[index] = point;
            outcome?;
        }
    }
    Ok(())
}

fn unsettled(bench: &mut Bench, timing: Timing, lanes: usize) -> Wanted {
    if let [old, new] = &bench.results[..] {
        let shared = diff::shared_cells(old, new);
        let pairs: Vec<_> =
            shared.iter().map(|&[before, after]| (&old.cells[before], &new.cells[after])).collect();
        let open = stopping::unsettled_pairs(&pairs, timing, pairs.len() * lanes);
        return open.into_iter().flat_map(|pair| shared[pair].into_iter().enumerate()).collect();
    }
    // Only gates on times need the cells' figures, which cost time to work out at every look.
    if bench.results[0].rules.gates.values().any(|it| !Metric::named(&it.metric).is_counter()) {
        gates::summarise(&mut bench.results[0]);
    }
    stopping::unsettled(&bench.results[0]).into_iter().map(|cell| (0, cell)).collect()
}

fn visit(
    bench: &mut Bench,
    point: &mut Point,
    round: usize,
    wanted: Option<&Wanted>,
    turns: &mut Turns,
    random: &mut ChaCha8Rng,
) -> Result<()> {
    let (sites, session) = (&point.sites, bench.session);
    let entrants = point.entries.iter_mut().map(|entry| {
        let (plan, cell) = (bench.plans[entry.side], &bench.results[entry.side].cells[entry.cell]);
        let is_wanted = wanted.is_none_or(|cells| cells.contains(&(entry.side, entry.cell)));
        let site = &sites
            [entry.site.filter(|_| is_wanted && cell.is_ok() && entry.history.wrong.is_none())?];
        let start = Box::new(move || start(plan, cell, site, Pass::Timing, session));
        Some(Entrant { start, history: &mut entry.history })
    });
    let outcomes = timing::round(round, &mut entrants.collect::<Vec<_>>(), turns, random);
    for (position, outcome) in outcomes.into_iter().enumerate() {
        let entry = &point.entries[position];
        match outcome {
            Some(Ok(run)) => {
                let wrong =
                    entry.history.wrong.as_ref().map(|how| bench.scrub(point, position, how));
                let cell = &mut bench.results[entry.side].cells[entry.cell];
                cell.runs.push(run);
                cell.answer_detail.wrong = wrong;
            }
            Some(Err(fault)) => bench.record_fault(point, position, fault)?,
            None => {}
        }
    }
    Ok(())
}
