//! When to stop adding rounds.

use std::collections::BTreeSet;

use evidence_model::{Cell, Record, Rules, Timing, Verdict, grid};

use crate::comparison::{self, paired};
use crate::gates;

/// The round at which to look again. A look reads every run so far, so looks thin out: their
/// cost stays linear, for at most a twentieth more rounds.
pub fn next_look(round: usize) -> usize {
    round + (round / 20).max(1)
}

/// The pairs whose verdict is still open, as some of `among` comparisons. The intervals hold at
/// every look, so asking often costs no confidence.
pub fn unsettled_pairs(pairs: &[(&Cell, &Cell)], timing: Timing, among: usize) -> BTreeSet<usize> {
    let is_open = |(baseline, variant): (&Cell, &Cell)| {
        let ratio = paired(baseline, variant, timing, among);
        ratio.is_some_and(|ratio| ratio.verdict == Verdict::Inconclusive)
    };
    (0..pairs.len()).filter(|&pair| is_open(pairs[pair])).collect()
}

/// The cells, as (side, index), whose comparison with the same cell of the first side is still
/// open. The command makes as many comparisons for each of `lanes` lanes.
pub fn unsettled_between(
    sides: &[Record],
    timing: Timing,
    lanes: usize,
) -> BTreeSet<(usize, usize)> {
    let with_first = (1..sides.len()).flat_map(|side| {
        let shared = grid::shared(&sides[0].cells, &sides[side].cells);
        shared.into_iter().map(move |[old, new]| [(0, old), (side, new)])
    });
    let places: Vec<_> = with_first.collect();
    let cell = |(side, index): (usize, usize)| &sides[side].cells[index];
    let pairs: Vec<_> = places.iter().map(|&[old, new]| (cell(old), cell(new))).collect();
    let open = unsettled_pairs(&pairs, timing, pairs.len() * lanes);
    open.into_iter().flat_map(|pair| places[pair]).collect()
}

/// The cells that need another round before a lane's comparisons and gates are all settled.
pub fn unsettled(record: &Record, rules: &Rules) -> BTreeSet<usize> {
    let Some(timing) = record.timing else { return BTreeSet::new() };
    let indices = comparison::pairs(&record.cells);
    let pairs: Vec<_> =
        indices.iter().map(|&(a, b)| (&record.cells[a], &record.cells[b])).collect();
    let open = unsettled_pairs(&pairs, timing, pairs.len()).into_iter().map(|pair| indices[pair]);
    open.flat_map(|(a, b)| [a, b]).chain(gates::undecided_cells(record, rules)).collect()
}

#[cfg(test)]
mod tests {
    use super::next_look;

    #[test]
    fn early_rounds_are_all_looked_at_and_all_looks_together_cost_linear_time() {
        let looks = std::iter::successors(Some(5), |round| Some(next_look(*round)));
        assert!(looks.clone().take(36).eq(5..=40));
        let runs_read: usize = looks.take_while(|round| *round <= 100_000).sum();
        assert!(runs_read < 22 * 100_000, "{runs_read}");
    }
}
