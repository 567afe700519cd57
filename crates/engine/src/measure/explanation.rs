//! The work that is done only when something failed: counting it again, profiling it, and finding
//! its lines of source.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use evidence_analysis::second_look::{self, Group};
use evidence_model::metric::catalogue::INSTRUCTIONS;
use evidence_model::{Cell, Labels, Profile, ProfileKind, Result, Timing};
use evidence_process::{Fault, Step};
use itertools::Itertools;

use super::instructions::{InstructionCounter, run_under};
use super::measurement::Measurement;
use super::ready_cell::ReadyCell;
use crate::context::PROFILE_FOLDER;
use crate::counting::add_sites;
use crate::launch::{Pass, ProfileClock};
use crate::profile;
use crate::valgrind::{self, Tool};

/// Failures in one lane usually have one cause, so only the worst are profiled.
const MOST_PROFILED: usize = 2;
/// A script's regions are repeated for this long, so that a share of a few percent stands out.
const PROFILE_FOR: Duration = Duration::from_millis(1500);
/// Callgrind would take minutes over a longer region, and nobody asked for it.
const LONGEST_UNASKED_CALL_GRAPH: Duration = Duration::from_secs(1);
const LABELS_KEPT: usize = 20;

/// Runs the cells whose counts failed once more, to find the lines of source behind those counts.
pub(super) fn explain_counts(measurement: &mut Measurement) -> Result<()> {
    let plan = measurement.plans[measurement.plans.len() - 1];
    let failed = second_look::to_locate(&measurement.records, &plan.rules, plan.accepted.as_ref());
    let metrics = measurement.records[measurement.records.len() - 1].metrics.clone();
    for_each_cell(measurement, vec![failed], "finding the lines behind", |_, ready, cell| {
        let regions = ready.start_warm(cell, Pass::Sites).and_then(|mut running| {
            let counted = (0..ready.inputs).map(|input| running.count(input, false));
            let regions: Vec<_> = counted.map_ok(|it| it.readings).flatten_ok().try_collect()?;
            running.stop().map(|()| regions)
        });
        match regions {
            Ok(regions) => {
                add_sites(cell, &regions, &metrics, &ready.workspace.scrubber(ready.plan))
            }
            // The verdict stands without its lines.
            Err(Fault::Failed(_) | Fault::TimedOut(_)) => {}
            Err(fatal) => return Err(fatal),
        }
        Ok(())
    })
}

pub(super) fn explain_instructions(measurement: &mut Measurement) -> Result<()> {
    let rules = &measurement.plans[measurement.plans.len() - 1].rules;
    let doubted = second_look::to_count_again(&measurement.records, rules);
    for_each_cell(measurement, doubted, "counting again", InstructionCounter::count)?;
    let mut failed = second_look::to_profile(&measurement.records, rules);
    failed.truncate(MOST_PROFILED);
    for_each_cell(measurement, failed, "profiling", |counter, ready, cell| {
        let counts = &cell.counter_details[INSTRUCTIONS].per_input;
        let mean = counts.iter().sum::<u64>() as f64 / counts.len() as f64;
        let scripts =
            counter.is_script(cell).then(|| of_scripts(ready, cell, ProfileClock::Processor, mean));
        let profile =
            scripts.and_then(Step::transpose).unwrap_or_else(|| of_native_code(ready, cell));
        keep(profile, ready, cell)
    })
}

/// The verdicts share their error with those of `lanes` lanes.
pub(super) fn explain_times(
    measurement: &mut Measurement,
    timing: Timing,
    lanes: usize,
) -> Result<()> {
    let slower = second_look::slower_pairs(&measurement.records, timing, lanes);
    for_each_cell(
        measurement,
        slower.into_iter().take(1).collect(),
        "profiling",
        |_, ready, cell| {
            let mean_ns = cell.samples().sum::<f64>() / cell.samples().count() as f64;
            let is_short =
                mean_ns * ready.inputs as f64 <= LONGEST_UNASKED_CALL_GRAPH.as_nanos() as f64;
            let profile = of_scripts(ready, cell, ProfileClock::Wall, mean_ns)
                .transpose()
                .unwrap_or_else(|| match () {
                    () if !valgrind::is_installed() => Ok(advising(format!(
                        "to see which functions grew, {}",
                        valgrind::HOW_TO_INSTALL
                    ))),
                    () if !is_short => {
                        Ok(advising("to see which functions grew, add --instructions".into()))
                    }
                    () => of_native_code(ready, cell),
                });
            keep(profile, ready, cell)
        },
    )
}

fn for_each_cell(
    measurement: &mut Measurement,
    groups: Vec<Group>,
    activity: &str,
    work: impl Fn(&mut InstructionCounter, &ReadyCell, &mut Cell) -> Step<()>,
) -> Result<()> {
    if groups.iter().all(Vec::is_empty) {
        return Ok(());
    }
    let places: HashMap<_, _> = measurement.places().collect();
    let mut cells = groups.into_iter().flatten().unique();
    cells.try_for_each(|cell| measurement.revisit(places[&cell], activity, &work))
}

/// Divides `total` among the functions. None if the cell runs neither Python nor Node.
fn of_scripts(
    ready: &ReadyCell,
    cell: &Cell,
    clock: ProfileClock,
    total: f64,
) -> Step<Option<Profile>> {
    let folder = ready
        .workspace
        .context(ready.plan, cell, ready.session)?
        .empty_private_folder(PROFILE_FOLDER)?;
    let mut running = ready.start_warm(cell, Pass::ScriptProfile(clock))?;
    let (began, mut regions) = (Instant::now(), 0);
    while began.elapsed() < PROFILE_FOR {
        (0..ready.inputs).try_for_each(|input| running.count(input, false).map(drop))?;
        regions += ready.inputs;
    }
    running.stop()?;
    let kind = match clock {
        ProfileClock::Processor => ProfileKind::EstimatedInstructions,
        ProfileClock::Wall => ProfileKind::EstimatedTime,
    };
    Ok(profile::of_scripts(&folder, &ready.plan.top(), kind, total, regions))
}

fn of_native_code(ready: &ReadyCell, cell: &Cell) -> Step<Profile> {
    let folder = ready
        .workspace
        .context(ready.plan, cell, ready.session)?
        .empty_private_folder(PROFILE_FOLDER)?;
    run_under(Tool::CallGraph, ready, cell)?.map_err(Fault::Failed)?;
    Ok(profile::of_call_graphs(&folder, &ready.plan.top(), ready.inputs)?)
}

fn advising(advice: String) -> Profile {
    Profile { advice: Some(advice), ..Profile::default() }
}

/// A profile only explains a verdict, so a failure to take one does not change that verdict.
fn keep(profile: Step<Profile>, ready: &ReadyCell, cell: &mut Cell) -> Step<()> {
    let mut profile = profile.or_else(|fault| match fault {
        Fault::Failed(why) | Fault::TimedOut(why) => Ok(advising(format!(
            "no profile could be taken: {}",
            why.lines().next().unwrap_or_default()
        ))),
        fatal => Err(fatal),
    })?;
    let scrubber = ready.workspace.scrubber(ready.plan);
    profile.advice = profile.advice.map(|advice| scrubber.scrub(&advice));
    if let Some(detail) = cell
        .counter_details
        .get_mut(INSTRUCTIONS)
        .filter(|_| profile.kind != ProfileKind::EstimatedTime)
    {
        let costliest = profile.functions.iter().take(LABELS_KEPT);
        detail.labels =
            Labels::most_frequent_of(costliest.map(|it| (it.to_string(), it.cost)).collect());
    }
    cell.profile = Some(profile);
    Ok(())
}
