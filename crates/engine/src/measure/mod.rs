//! Measuring a lane: the counting pass over every cell, then rounds of timing, and profiles of
//! whatever failed.

mod agenda;
mod effort;
mod explanation;
mod instructions;
mod measurement;
mod missing_paths;
mod ready_cell;
mod rounds;

use evidence_analysis::{answers_differ, names, summary};
use evidence_model::{Error, Record, Result, Timing};

use crate::audit::audit_cells;
use crate::plan::Plan;
use crate::session::Session;
use crate::{axis_values, valgrind};
pub use effort::Effort;
use measurement::Measurement;

/// One record for each plan. Without `effort` the cells are only counted. Several plans are the
/// sides of a comparison, oldest first: their cells take turns in the same rounds.
pub fn measure(plans: &[&Plan], effort: Option<Effort>, session: &Session) -> Result<Vec<Record>> {
    let mut measurement = Measurement::new(plans, session, effort.is_some());
    let outcome = count_and_time(&mut measurement, effort);
    let mut records = measurement.finish();
    let was_interrupted = match outcome {
        Err(Error::Interrupted) => true,
        other => other.map(|()| false)?,
    };
    let programs_ns = evidence_process::take_jobs_processor_ns();
    for (record, plan) in records.iter_mut().zip(plans) {
        record.was_interrupted = was_interrupted;
        record.programs_processor_ns =
            (plans.len() == 1 && effort.is_some()).then_some(programs_ns);
        summary::summarise_cells(&mut record.cells, record.timing);
        axis_values::hide_private(record, plan);
    }
    Ok(records)
}

fn count_and_time(measurement: &mut Measurement, effort: Option<Effort>) -> Result<()> {
    let mut entries = measurement.points.iter().flat_map(|point| &point.entries);
    if entries.any(|entry| entry.wants_instructions) && !valgrind::is_installed() {
        let lane = &measurement.records[0].lane;
        return Err(Error::Unmeasured(format!(
            "{lane} counts cpu.instructions, and there is no `valgrind` on PATH; {}",
            valgrind::HOW_TO_INSTALL
        )));
    }
    let failed_starts = audit_cells(measurement.plans, measurement.session)?;
    measurement.count_all()?;
    failed_starts.report(measurement.plans, &measurement.records);
    missing_paths::withdraw_zeros(measurement.plans, &mut measurement.records);
    let sides = || measurement.records.iter().zip(measurement.plans);
    // An old revision may not report a counter yet, so only the newest side is held to its names.
    if let Some((record, plan)) = sides().next_back() {
        names::check_counters(record, &plan.rules).map_err(|it| plan.lane.source.blame(&it))?;
    }
    let is_wrong = sides().any(|(record, plan)| answers_differ(record, &plan.rules));
    explanation::explain_counts(measurement)?;
    explanation::explain_instructions(measurement)?;
    let Some(effort) = effort.filter(|_| !is_wrong) else { return Ok(()) };
    let timing = Timing { sequential: effort.runs.is_none(), margin: effort.margin };
    measurement.records.iter_mut().for_each(|record| record.timing = Some(timing));
    rounds::time_all(measurement, effort, timing)?;
    explanation::explain_times(measurement, timing, effort.goal.lanes)
}
