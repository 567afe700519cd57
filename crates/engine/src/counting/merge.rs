//! From each instrument's readings for each input to a cell's counters.

use std::collections::BTreeMap;

use evidence_harness::Count;
use evidence_model::metric::{Metric, Metrics};
use evidence_model::{Cell, CounterDetail, Source};
use evidence_process::{Fault, Step};
use itertools::Itertools;

use super::labels;
use crate::instrument::Readings;
use crate::plan::Plan;
use crate::running::Counted;
use crate::scrub::Scrubber;

/// A counter comes from the first instrument that saw it in every region. If none did, it is absent
/// with the first reason given. A region that simply did not add to it counts as zero.
pub(super) fn counters(
    repeats: &[Vec<Counted>; 2],
    cell: &mut Cell,
    metrics: &mut Metrics,
    plan: &Plan,
    scrubber: &Scrubber,
) -> Step<()> {
    let keeps_all_labels = plan.variant(cell).observe == Some(true);
    let (mut absent, mut reported_as) = (BTreeMap::new(), BTreeMap::new());
    for instrument in 0..repeats[0][0].readings.len() {
        let readings = repeats
            .each_ref()
            .map(|repeat| repeat.iter().map(|counted| &counted.readings[instrument]).collect_vec());
        let all = || readings.iter().flatten();
        let unseen: BTreeMap<_, _> = all().flat_map(|it| &it.absent).collect();
        let declarations: BTreeMap<_, _> = all().flat_map(|it| &it.declarations).collect();
        for (name, &declared) in declarations {
            let (counter, source) =
                (Metric { name, figure: None, declared }, readings[0][0].source);
            // A name that the lane or an instrument chose is already public.
            let is_public = source != Source::Worker || plan.rules.names(name);
            let stored = if is_public { name.clone() } else { scrubber.scrub_name(name) };
            if *reported_as.entry(stored.clone()).or_insert(name) != name {
                return Err(Fault::Failed(format!(
                    "two counters would both be stored as `{stored}`; keep private text out of \
                     their names"
                )));
            }
            if unseen.contains_key(name) || cell.counters.contains_key(&stored) {
                continue;
            }
            let mut detail = values(name, &readings);
            // Unless they were asked for, a runtime's own paths would only fill a committed result
            // with this machine's layout.
            if source == Source::Worker || keeps_all_labels || plan.rules.tracks(counter, source) {
                explain(&mut detail, counter, &readings[0], scrubber);
            }
            cell.counters
                .insert(stored.clone(), detail.per_input.iter().copied().max().unwrap_or(0));
            cell.counter_details.insert(stored.clone(), detail);
            metrics.0.insert(stored, declared);
        }
        for (name, reason) in unseen {
            absent.entry(name.clone()).or_insert_with(|| scrubber.scrub(reason));
        }
    }
    for name in plan.lane.filters.keys().filter(|name| plan.lane.filters[*name].picks_statements())
    {
        absent.entry(name.clone()).or_insert_with(super::statements::needs_labelled_statements);
    }
    absent.retain(|name, _| !cell.counters.contains_key(name));
    cell.absent_counters = absent;
    Ok(())
}

fn values(name: &str, readings: &[Vec<&Readings>; 2]) -> CounterDetail {
    let total = |region: &&Readings| region.counts.get(name).map_or(0, |count| count.total);
    let [per_input, again] =
        readings.each_ref().map(|repeat| repeat.iter().map(total).collect_vec());
    let unstable = per_input.iter().zip(&again).find(|(a, b)| a != b).map(|(a, b)| [*a, *b]);
    let repeat = if unstable.is_some() { again } else { Vec::new() };
    CounterDetail {
        source: readings[0][0].source,
        per_input,
        unstable,
        repeat,
        ..Default::default()
    }
}

/// Adds the labels from the first repeat.
fn explain(
    detail: &mut CounterDetail,
    counter: Metric,
    readings: &[&Readings],
    scrubber: &Scrubber,
) {
    let counts: Vec<&Count> =
        readings.iter().filter_map(|it| it.counts.get(counter.name)).collect();
    let store = |counts: &[&Count]| labels::for_storing(counts, counter.declared.labels, scrubber);
    // Of equal totals `max_by_key` takes the last, and the labels belong to the first.
    let largest = counts.iter().rev().max_by_key(|count| count.total);
    detail.labels = largest.map(|count| store(&[count])).unwrap_or_default();
    let is_labelled = counts.iter().any(|count| !count.labels.is_empty());
    detail.all_inputs = (readings.len() > 1 && is_labelled).then(|| store(&counts));
}
