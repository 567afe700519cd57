//! How a cell's counters moved between two measurements.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evidence_model::metric::{Metrics, Precision};
use evidence_model::{Cell, Counter, CounterChange, CounterDetail, Record, Rules};
use itertools::Itertools;

use crate::label_changes;

pub type Counters = BTreeMap<String, Counter>;

/// The cell's tracked counters, without those that are too unstable to compare.
pub fn tracked_counters(cell: &Cell, record: &Record, rules: &Rules) -> Counters {
    let tracked = record.tracked(cell, rules);
    let stable = tracked.filter(|(counter, detail)| rules.instability(*counter, detail).is_none());
    stable.map(|(counter, detail)| (counter.name.into(), detail.into())).collect()
}

/// The same without those that another host would count differently.
pub(crate) fn portable_counters(cell: &Cell, record: &Record, rules: &Rules) -> Counters {
    let mut counters = tracked_counters(cell, record, rules);
    counters.retain(|name, _| !record.metrics.get(name).depends_on_the_host());
    counters
}

/// Each counter that appeared, vanished, or moved by more than its precision allows.
pub fn counter_changes(
    old: &Counters,
    new: &Counters,
    metrics: &Metrics,
    rules: &Rules,
) -> Vec<CounterChange> {
    let change = |name: &String| {
        counter_change(name, [old.get(name), new.get(name)], rules.precision(metrics.get(name)))
    };
    old.keys().merge(new.keys()).dedup().filter_map(change).collect()
}

/// `sides` are the old counter and the new one.
pub(crate) fn counter_change(
    name: &str,
    sides: [Option<&Counter>; 2],
    precision: Precision,
) -> Option<CounterChange> {
    let values = sides.map(|side| side.map_or(&[][..], |it| &it.values));
    let inputs = values[0].len().max(values[1].len());
    let pairs = (0..inputs).map(|input| (input, values.map(|side| side.get(input).copied())));
    let moved = pairs.filter(|(_, pair)| match *pair {
        [Some(old), Some(new)] => !precision.equates(old, new),
        _ => true,
    });
    let rise =
        |[old, new]: [Option<u64>; 2]| i128::from(new.unwrap_or(0)) - i128::from(old.unwrap_or(0));
    // An input that only the new side has must not hide the rise of one that both have.
    let rose = |pair: &[Option<u64>; 2]| matches!(pair, [Some(old), Some(new)] if new > old);
    let (input, [old, new]) = moved.min_by_key(|(_, pair)| Reverse((rose(pair), rise(*pair))))?;
    Some(CounterChange {
        counter: name.into(),
        old,
        new,
        input: (inputs > 1).then_some(input),
        labels: label_changes::explain(sides, input),
    })
}

/// A counter that differs between repeats cannot be compared exactly. But if even its lowest new
/// value is many times its highest old one, that is no longer noise.
pub(crate) fn growth_beyond_doubt(
    name: &str,
    old: &CounterDetail,
    new: &CounterDetail,
) -> Option<CounterChange> {
    const MANY_TIMES: u64 = 10;
    let largest_of_each_repeat = |detail: &CounterDetail| {
        [&detail.per_input, &detail.repeat]
            .map(|values| values.iter().copied().max())
            .into_iter()
            .flatten()
    };
    let (before, after) = (largest_of_each_repeat(old).max()?, largest_of_each_repeat(new).min()?);
    (after / MANY_TIMES > before).then(|| CounterChange {
        counter: name.into(),
        old: Some(before),
        new: Some(after),
        input: None,
        labels: label_changes::explain([Some(&old.into()), Some(&new.into())], 0),
    })
}
