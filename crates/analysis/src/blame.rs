//! From profiles to the lines that name the functions behind a failure.

use std::collections::HashMap;

use evidence_model::quantile::median;
use evidence_model::words::{self, DisplayUnit};
use evidence_model::{Cell, FunctionCost, Profile, ProfileKind};
use itertools::Itertools;

const LINES_SHOWN: usize = 5;
/// A function is left out if it has less than this share of what the first one has.
const LEAST_SHARE_OF_FIRST: f64 = 0.05;
/// Below this, a rise in instructions cannot account for a time that was called slower.
const LEAST_TELLING_RISE: f64 = 1.005;

/// The costliest functions of a cell.
pub(crate) fn costliest(cell: &Cell) -> Vec<String> {
    let Some(profile) = &cell.profile else { return Vec::new() };
    lines("the costliest functions", &Profile::default(), profile, 1.0, |_, cost| {
        show(profile.kind, cost)
    })
}

/// The functions that cost more in `new` than in `old`.
pub(crate) fn grown([old, new]: [&Cell; 2]) -> Vec<String> {
    let Some((old, new)) = profiles([old, new]) else { return Vec::new() };
    let old = scaled(old, to_scale_of(old, new) * drift(old, new));
    lines("the functions that grew most", &old, new, 1.0, |before, after| {
        from_to(new.kind, before, after)
    })
}

/// The same for two cells of which only the time is known to have risen.
pub(crate) fn slower(cells: [&Cell; 2]) -> Vec<String> {
    let is_flat = |(old, new): (&Profile, &Profile)| {
        new.kind == ProfileKind::Instructions
            && (1.0..old.total as f64 * LEAST_TELLING_RISE).contains(&(new.total as f64))
    };
    if profiles(cells).is_some_and(is_flat) {
        let cause = "waiting, system calls or memory access";
        return vec![format!("its instructions did not grow, so the time went to {cause}")];
    }
    grown(cells)
}

/// The functions that grow faster than `exponent` allows between two sizes, of which the larger is
/// `step` times the smaller.
pub(crate) fn outgrowing(cells: [&Cell; 2], step: f64, exponent: f64) -> Vec<String> {
    let Some((small, large)) = profiles(cells) else { return Vec::new() };
    let allowed = step.powf(exponent.min(1.0));
    let small = scaled(small, to_scale_of(small, large));
    lines("the functions that grow fastest", &small, large, allowed, |before, after| {
        let slope = (before > 0).then(|| (after as f64 / before as f64).log(step));
        let slope = slope.map(|slope| format!(" (slope {})", words::exponent(slope)));
        from_to(large.kind, before, after) + &slope.unwrap_or_default()
    })
}

/// None unless both have a profile, and of one kind. One that failed has only its advice.
fn profiles([first, second]: [&Cell; 2]) -> Option<(&Profile, &Profile)> {
    let (first, second) = first.profile.as_ref().zip(second.profile.as_ref())?;
    let failed = [first, second].into_iter().find(|it| it.functions.is_empty());
    failed.map(|it| (it, it)).or((first.kind == second.kind).then_some((first, second)))
}

/// Each estimate was scaled to its own total. A profiler slows some code more than other code, so
/// a function that took the same time in both would seem to have moved. This factor undoes that.
fn to_scale_of(first: &Profile, second: &Profile) -> f64 {
    let per_unit = |it: &Profile| Some(it.profiled_ns?.max(1) as f64 / it.total.max(1) as f64);
    per_unit(first).zip(per_unit(second)).map_or(1.0, |(first, second)| first / second)
}

/// How much slower the machine was during the second of two estimates. Most functions did not
/// change, so that is their median ratio, as long as it leaves a plausible part of the known rise.
fn drift(old: &Profile, new: &Profile) -> f64 {
    let Some((before, after)) = old.profiled_ns.zip(new.profiled_ns) else { return 1.0 };
    let (earlier, scale) = (by_identity(old), to_scale_of(old, new));
    let sizeable = new.functions.iter().filter(|it| it.cost >= new.total / 50);
    let ratios = sizeable.filter_map(|it| {
        Some(it.cost as f64 / earlier.get(&(&it.name, &it.file))?.cost as f64 / scale)
    });
    let ratios = ratios.collect_vec();
    let rise = (new.total as f64 / old.total.max(1) as f64 - 1.0).max(0.0);
    let leaving = |part: f64| after.max(1) as f64 / before.max(1) as f64 / (1.0 + part * rise);
    if ratios.len() < 3 { leaving(1.0) } else { median(&ratios).clamp(leaving(3.0), leaving(0.3)) }
}

fn scaled(profile: &Profile, factor: f64) -> Profile {
    let mut scaled = profile.clone();
    for function in &mut scaled.functions {
        let costs = function.inside.values_mut().chain([&mut function.cost]);
        costs.for_each(|cost| *cost = (*cost as f64 * factor).round() as u64);
    }
    scaled
}

/// A function keeps its identity when an edit moves it to another line.
fn by_identity(profile: &Profile) -> HashMap<(&String, &Option<String>), &FunctionCost> {
    profile.functions.iter().map(|it| ((&it.name, &it.file), it)).collect()
}

/// Ranks the functions of `after` by how far they exceed `allowed` times their cost `before`.
fn lines(
    heading: &str,
    before: &Profile,
    after: &Profile,
    allowed: f64,
    figures: impl Fn(u64, u64) -> String,
) -> Vec<String> {
    let earlier = by_identity(before);
    let nothing = FunctionCost::default();
    let excess = |old: u64, new: u64| new as f64 - allowed * old as f64;
    let paired = after.functions.iter().map(|new| {
        let old = earlier.get(&(&new.name, &new.file)).copied().unwrap_or(&nothing);
        (excess(old.cost, new.cost), old, new)
    });
    let ranked =
        paired.filter(|it| it.0 > 0.0).k_largest_by(LINES_SHOWN, |a, b| a.0.total_cmp(&b.0));
    let ranked = ranked.collect_vec();
    let notable = ranked.iter().take_while(|it| it.0 >= LEAST_SHARE_OF_FIRST * ranked[0].0);
    let named = notable.map(|(whole, old, new)| {
        let is_most = |(name, cost): &(&String, &u64)| {
            excess(old.inside.get(*name).copied().unwrap_or(0), **cost) > whole / 2.0
        };
        let inside = new.inside.iter().find(is_most).map(|(name, _)| format!(", mostly in {name}"));
        format!("  {new}: {}{}", figures(old.cost, new.cost), inside.unwrap_or_default())
    });
    let unit = match after.kind {
        ProfileKind::Instructions => "in instructions",
        ProfileKind::EstimatedInstructions => "in instructions, estimated from processor time",
        ProfileKind::EstimatedTime => "estimated from a profile",
    };
    let heading = (!ranked.is_empty()).then(|| format!("{heading}, {unit}:"));
    heading.into_iter().chain(named).chain(after.advice.clone()).collect()
}

fn from_to(kind: ProfileKind, before: u64, after: u64) -> String {
    format!("{} → {}", show(kind, before), show(kind, after))
}

fn show(kind: ProfileKind, cost: u64) -> String {
    match kind {
        ProfileKind::EstimatedTime => words::time(cost as f64),
        _ if cost < 1000 => cost.to_string(),
        _ => DisplayUnit::for_count(cost as f64).show(cost as f64),
    }
}
