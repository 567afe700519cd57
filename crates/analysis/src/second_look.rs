//! Which cells deserve the cost of counting their instructions, of counting them again, of a
//! profile, or of finding their lines of source.

use std::collections::HashMap;

use evidence_model::metric::catalogue::{INSTRUCTIONS, needs_instructions};
use evidence_model::metric::{LabelKind, Metric, Unit};
use evidence_model::{Accepted, Cell, Counter, Record, Rules, Timing, Verdict, grid};
use itertools::Itertools;

use crate::changes::{counter_change, counter_changes, tracked_counters};
use crate::{comparison, gates};

/// The cells that one verdict rests on, each as (side, index).
pub type Group = Vec<(usize, usize)>;

/// The indices of the cells whose instructions are asked for, or that a gate or a table needs.
pub fn to_count(cells: &[Cell], rules: &Rules) -> Vec<usize> {
    let gates = || rules.gates.values().filter(|gate| needs_instructions(&gate.metric));
    let tables = rules.tables.values();
    let tables = tables.filter(|table| table.columns.iter().any(|it| it.name() == INSTRUCTIONS));
    let tables = tables.collect_vec();
    if !rules.instructions && tables.is_empty() && gates().next().is_none() {
        return Vec::new();
    }
    let is_named = |cell: &Cell| {
        let mut showing = tables
            .iter()
            .filter(|it| it.variants.is_empty() || it.variants.contains(&cell.variant));
        gates().any(|gate| gate.filter.matches(&cell.variant, &cell.params))
            || showing.any(|table| table.filter.matches(&cell.variant, &cell.params))
    };
    let is_in_ratio = |cell: &Cell| {
        let mut ratios =
            gates().filter(|it| Metric::from_catalogue(&it.metric).declared.unit == Unit::Ratio);
        ratios.any(|gate| gate.filter.matches(&cell.variant, &cell.params))
    };
    let wanted = grid::points(cells).into_iter().flat_map(|point| {
        let baseline = point.iter().any(|index| is_in_ratio(&cells[*index])).then_some(point[0]);
        point.into_iter().filter(move |index| {
            rules.instructions || Some(*index) == baseline || is_named(&cells[*index])
        })
    });
    wanted.collect()
}

/// The cells behind each failed gate on instructions, and each pair whose instructions moved.
/// One count is trusted for a pass, but a failure is believed only once it repeats.
pub fn to_count_again(sides: &[Record], rules: &Rules) -> Vec<Group> {
    let moved = moved_pairs(sides, rules).into_iter().map(|(pair, _)| pair);
    failed_gates(sides, rules).into_iter().chain(moved).collect()
}

/// The cells whose profiles would explain a failure on instructions, the most telling first.
pub fn to_profile(sides: &[Record], rules: &Rules) -> Vec<Group> {
    let risen = moved_pairs(sides, rules).into_iter().filter(|(_, ratio)| *ratio > 1.0);
    // A slope is explained by its two largest sizes.
    let gates = failed_gates(sides, rules).into_iter().rev();
    let gates = gates.map(|cells| cells.into_iter().tail(2).collect());
    largest_first(risen).interleave(gates).collect()
}

/// The cells of the last side whose lines of source would explain a count that failed. A report
/// gives a cause only once, so it is one cell for each counter: the last of the few that a report
/// always has room for.
pub fn to_locate(sides: &[Record], rules: &Rules, accepted: Option<&Accepted>) -> Group {
    const MOST_CELLS: usize = 3;
    const ALWAYS_SHOWN: usize = 6;
    let (side, record) = (sides.len() - 1, &sides[sides.len() - 1]);
    let has_sites = |name: &str| {
        let kind = record.metrics.get(name).declared.labels;
        !matches!(kind, LabelKind::None | LabelKind::Text | LabelKind::Function)
    };
    let gated =
        rules.gates.values().map(|gate| gate.metric.as_str()).filter(|it| has_sites(it)).unique();
    let gated = gated.filter_map(|name| {
        gates::failed_cells(record, rules, |it| it == name)
            .into_iter()
            .take(ALWAYS_SHOWN)
            .next_back()?
            .pop()
    });

    let of_old_side = sides[..side].iter().flat_map(|old| {
        old.cells
            .iter()
            .map(move |it| (grid::key(&it.variant, &it.params), tracked_counters(it, old, rules)))
    });
    let of_accepted = accepted
        .into_iter()
        .flat_map(|it| &it.cells)
        .map(|it| (grid::key(&it.variant, &it.params), it.counters.clone()));
    let earlier: HashMap<_, _> = of_old_side.chain(of_accepted).collect();
    let risen = record.cells.iter().enumerate().flat_map(|(index, cell)| {
        let before = earlier.get(&grid::key(&cell.variant, &cell.params));
        let changes = before.into_iter().flat_map(|before| {
            counter_changes(before, &tracked_counters(cell, record, rules), &record.metrics, rules)
        });
        changes
            .filter(|it| it.new > it.old.or(Some(0)) && has_sites(&it.counter))
            .map(move |it| (it.counter, index))
    });
    let risen = risen.into_group_map().into_iter().sorted();
    let risen = risen.filter_map(|(_, cells)| cells.into_iter().take(ALWAYS_SHOWN).next_back());
    gated.chain(risen).unique().take(MOST_CELLS).map(|index| (side, index)).collect()
}

/// The pairs whose time is slower and that have no profile yet, the worst first. The verdicts share
/// their error with those of `lanes` lanes.
pub fn slower_pairs(sides: &[Record], timing: Timing, lanes: usize) -> Vec<Group> {
    let pairs = pairs(sides);
    let among = pairs.len() * lanes;
    let slower = pairs.into_iter().filter_map(|(pair, [old, new])| {
        let ratio = comparison::paired(old, new, timing, among)?;
        (ratio.verdict == Verdict::Slower && new.profile.is_none()).then_some((pair, ratio.ratio))
    });
    largest_first(slower).collect()
}

fn failed_gates(sides: &[Record], rules: &Rules) -> Vec<Group> {
    let last = sides.len() - 1;
    let failed = gates::failed_cells(&sides[last], rules, needs_instructions);
    failed.into_iter().map(|cells| cells.into_iter().map(|cell| (last, cell)).collect()).collect()
}

/// Each with its new count over its old one.
fn moved_pairs(sides: &[Record], rules: &Rules) -> Vec<(Group, f64)> {
    let precision = rules.precision(Metric::from_catalogue(INSTRUCTIONS));
    let moved = pairs(sides).into_iter().filter_map(|(pair, cells)| {
        let [old, new] =
            cells.map(|cell| cell.counter_details.get(INSTRUCTIONS).map(Counter::from));
        let change = counter_change(INSTRUCTIONS, [Some(&old?), Some(&new?)], precision)?;
        Some((pair, change.new? as f64 / change.old? as f64))
    });
    moved.collect()
}

/// Each cell of the last side with the same cell of the first.
fn pairs(sides: &[Record]) -> Vec<(Group, [&Cell; 2])> {
    let [first, .., last] = sides else { return Vec::new() };
    let shared = grid::shared(&first.cells, &last.cells).into_iter().map(|[old, new]| {
        (vec![(0, old), (sides.len() - 1, new)], [&first.cells[old], &last.cells[new]])
    });
    shared.collect()
}

fn largest_first(groups: impl Iterator<Item = (Group, f64)>) -> impl Iterator<Item = Group> {
    groups.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(group, _)| group)
}
