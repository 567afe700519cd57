//! Measuring a lane: the counting pass over every cell, then rounds of timing.

mod bench;
mod rounds;

use std::collections::HashSet;
use std::time::Duration;

use evidence_analysis::{LaneResult, Status, Timing, gates};
use evidence_harness::Value;

use crate::plan::Plan;
use crate::scrub::Scrubber;
use crate::{Error, Result, Session, supervisor};
use bench::Bench;

/// How much timing to do.
#[derive(Clone, Copy)]
pub struct Effort {
    /// A fixed number of rounds. Without it, rounds go on until the verdicts are settled.
    pub runs: Option<usize>,
    /// Replaces the lane's `budget`.
    pub budget: Option<Duration>,
    pub margin: f64,
    /// How many lanes a comparison of revisions shares its chance of a false alarm between.
    pub lanes: usize,
}

/// One result for each plan, not yet judged. Without `effort` the cells are only counted.
/// Several plans are the sides of a comparison: their cells take turns in the same rounds.
pub fn measure(
    plans: &[&Plan],
    effort: Option<Effort>,
    session: &Session,
) -> Result<Vec<LaneResult>> {
    let mut bench = Bench::new(plans, session);
    let outcome = bench.count_all(effort.is_some()).and_then(|()| {
        let Some(effort) = effort.filter(|_| !bench.results.iter().any(gates::answers_differ))
        else {
            return Ok(());
        };
        let timing = Timing { sequential: effort.runs.is_none(), margin: effort.margin };
        bench.results.iter_mut().for_each(|result| result.timing = Some(timing));
        rounds::time_all(&mut bench, effort, timing)
    });
    let mut results = bench.finish();
    match outcome {
        Err(Error::Interrupted) => {
            results.iter_mut().for_each(|it| it.status = Status::Interrupted)
        }
        other => other?,
    }
    let programs_ns = supervisor::take_jobs_processor_ns();
    if let ([only], Some(_)) = (&mut results[..], effort) {
        only.programs_processor_ns = Some(programs_ns);
    }
    for (result, plan) in results.iter_mut().zip(plans) {
        hide_paths(result, &Scrubber::for_paths(&plan.root));
    }
    Ok(results)
}

/// A path that the user gave as an axis value may lead through their home folder.
fn hide_paths(result: &mut LaneResult, scrubber: &Scrubber) {
    let params = result.cells.iter_mut().flat_map(|cell| cell.params.values_mut());
    let declared: HashSet<&Value> = result.rules.axes.values().flatten().collect();
    for value in params.chain(result.selection.axes.values_mut().flatten()) {
        if !declared.contains(value)
            && let Value::Text(text) = value
        {
            *text = scrubber.scrub(text);
        }
    }
}
