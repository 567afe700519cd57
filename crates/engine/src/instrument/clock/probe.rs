//! The first look at a cell: how long an operation takes, and how long it keeps getting faster.

use std::time::{Duration, Instant};

use evidence_process::Step;
use itertools::Itertools;

use super::pace::{self, Probe, SLOW};
use crate::running::RunningCell;
use crate::subject::Block;

/// A step of warming up makes the code at least this much faster. Smaller ones are lost in noise,
/// and do no harm, since cells that are compared make the same number of calls.
const FASTER_BY: f64 = 0.85;
/// A runtime that is slow to start is likely to have a JIT, so it is watched for as long as it took
/// to start, within these bounds.
const WATCH_FOR: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(200)];
const LONGEST_WARM_UP: Duration = Duration::from_secs(1);
const INPUTS_WATCHED: usize = 16;
const MOST_SAMPLES_IN_A_STEP: usize = 256;

/// None of these samples is kept. `first_call` is how long the process's first one took.
pub(super) fn probe(
    cell: &mut RunningCell,
    first_call: Duration,
    start_up: Duration,
    least_warm_up: Duration,
) -> Step<Probe> {
    let mut operation_ns = first_call.as_nanos() as f64;
    let mut operations_to_level_off = 0;
    if cell.is_stateful() {
        (operation_ns, operations_to_level_off) = level_off(cell, operation_ns, start_up)?;
    } else if first_call < Duration::from_millis(5) {
        // The first sample is cold, so look again while that is cheap.
        operation_ns = best_time(cell, 3, 1, operation_ns)?;
    }
    let (can_batch, is_stateful) = (cell.can_batch(), cell.is_stateful());
    Ok(Probe {
        operation_ns,
        operations_to_level_off,
        can_batch,
        is_stateful,
        start_up,
        least_warm_up,
    })
}

/// Runs the region in growing steps until it has stopped getting faster for twice as long as it
/// took to get there. Returns an operation's time, and the operations up to the last gain.
fn level_off(cell: &mut RunningCell, first_call_ns: f64, start_up: Duration) -> Step<(f64, usize)> {
    let (began, watch_for) = (Instant::now(), start_up.clamp(WATCH_FOR[0], WATCH_FOR[1]));
    if first_call_ns >= LONGEST_WARM_UP.as_nanos() as f64 {
        return Ok((first_call_ns, 0));
    }
    // The first call may have been slow only because it was the first, so it sets no level.
    let mut level_ns = best_time(cell, 1, 1, first_call_ns)?;
    let mut best_ns = level_ns;
    let (mut operations, mut spent) =
        (cell.inputs().min(INPUTS_WATCHED), Duration::from_nanos(level_ns as u64));
    let (mut last_gain, mut steps_since_gain) = ((0, Duration::ZERO), 0);
    while best_ns < SLOW.as_nanos() as f64 && spent < LONGEST_WARM_UP {
        let batch = if cell.can_batch() { pace::batch_for(best_ns) } else { 1 };
        let inputs = cell.inputs().min(INPUTS_WATCHED);
        let step_ns = (spent / 4).max(Duration::from_millis(1)).as_nanos() as f64;
        let cycles = (step_ns / (best_ns * (batch * inputs) as f64)) as usize;
        let cycles = cycles.clamp(1, MOST_SAMPLES_IN_A_STEP / inputs);
        let time_ns = best_time(cell, cycles, batch, best_ns)?;
        let done = cycles * inputs * batch;
        operations += done;
        spent = (spent + Duration::from_nanos((time_ns * done as f64) as u64)).max(began.elapsed());
        best_ns = best_ns.min(time_ns);
        steps_since_gain += 1;
        if time_ns < FASTER_BY * level_ns {
            (level_ns, last_gain, steps_since_gain) = (time_ns, (operations, spent), 0);
        } else if steps_since_gain >= 2 && spent >= watch_for.max(3 * last_gain.1) {
            break;
        }
    }
    Ok((best_ns, last_gain.0))
}

/// Each watched input's shortest time for one operation in `cycles` samples, averaged over those
/// inputs. The shortest, because load on the machine only ever adds time.
fn best_time(cell: &mut RunningCell, cycles: usize, batch: usize, expected_ns: f64) -> Step<f64> {
    let watched = cell.inputs().min(INPUTS_WATCHED);
    let inputs = (0..watched).cycle().take(watched * cycles).collect_vec();
    let expected = Duration::from_nanos((expected_ns * batch as f64) as u64);
    let samples = cell.time(Block { inputs: &inputs, batch, prove: false, expected })?;
    let shortest = |input| samples.iter().skip(input).step_by(watched).map(|it| it.ns).min();
    let total: f64 = (0..watched).filter_map(shortest).map(|ns| ns.max(1) as f64).sum();
    Ok(total / (watched * batch) as f64)
}
