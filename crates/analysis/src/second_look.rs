//! Which cells deserve the cost of counting their instructions, of counting them again, or of a
//! profile.

use evidence_model::metric::catalogue::{INSTRUCTIONS, needs_instructions};
use evidence_model::metric::{Metric, Unit};
use evidence_model::{Cell, Counter, Record, Rules, Timing, Verdict, grid};
use itertools::Itertools;

use crate::changes::counter_change;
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
