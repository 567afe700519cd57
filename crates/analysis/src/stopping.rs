//! When to stop adding rounds.

use std::collections::BTreeSet;

use crate::comparison::paired;
use crate::{Cell, Timing, Verdict};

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

/// The cells that need another round before a lane's comparisons and gates are all settled.
pub fn unsettled(result: &crate::LaneResult) -> BTreeSet<usize> {
    let Some(timing) = result.timing else { return BTreeSet::new() };
    let indices = crate::comparison::pairs(&result.cells);
    let pairs: Vec<_> =
        indices.iter().map(|&(a, b)| (&result.cells[a], &result.cells[b])).collect();
    let open = unsettled_pairs(&pairs, timing, pairs.len()).into_iter().map(|pair| indices[pair]);
    open.flat_map(|(a, b)| [a, b]).chain(crate::gates::undecided_cells(result)).collect()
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
