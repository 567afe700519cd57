//! When to stop adding rounds.

use std::collections::HashMap;

use evidence_model::{Part, Ratio, Record, Rules, Timing, Verdict, grid};

use crate::comparison::{self, PART_MARGIN, paired};
use crate::gates;

/// A call that is slow once in twenty escapes this many samples about one time in 170, so two cells
/// are not left as the same, or one as faster, with fewer.
const SAMPLES_FOR_RARE_CALLS: usize = 100;

/// The round at which to look again. A look reads every run so far, so looks thin out: their
/// cost stays linear, for at most a twentieth more rounds. The intervals hold at every look, so
/// looking often costs no confidence.
pub fn next_look(round: usize) -> usize {
    round + (round / 20).max(1)
}

/// What the command wants to know.
#[derive(Clone, Copy)]
pub struct Goal {
    /// How many lanes a comparison of revisions shares its chance of a false alarm between.
    pub lanes: usize,
    /// The slowdown, as a share, that a comparison of revisions must rule out.
    pub rule_out: f64,
    /// Go on until each ratio is known to within this share, and not only its direction.
    pub precision: Option<f64>,
}

/// A verdict that more rounds could settle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Question {
    /// The cells that must run in the same round for it, as (side, index).
    pub cells: Vec<(usize, usize)>,
    /// More samples in each run would help more than more runs, since only the total is in doubt.
    pub needs_longer_runs: bool,
    /// How many more samples each cell needs before a rare slow call would have shown.
    pub missing_samples: usize,
    /// Stopping now would leave the command's own verdict inconclusive.
    pub decides_the_outcome: bool,
}

/// The open questions of one lane: its gates, and the comparisons between its variants.
pub fn within(record: &Record, rules: &Rules, goal: Goal) -> Vec<Question> {
    let Some(timing) = record.timing else { return Vec::new() };
    let pairs = comparison::pairs(&record.cells).into_iter().map(|(a, b)| [(0, a), (0, b)]);
    let ratios =
        pairs.filter_map(|pair| about_pair(std::slice::from_ref(record), pair, timing, 1, goal));
    let described = ratios.map(|question| Question { decides_the_outcome: false, ..question });
    described.chain(about_gates(record, rules, 0)).collect()
}

/// The open questions of a comparison: each cell against the same cell of the first side, and the
/// gates of the last side, whose `rules` are given.
pub fn between(sides: &[Record], rules: &Rules, timing: Timing, goal: Goal) -> Vec<Question> {
    let with_first = (1..sides.len()).flat_map(|side| {
        let shared = grid::shared(&sides[0].cells, &sides[side].cells);
        shared.into_iter().map(move |[old, new]| [(0, old), (side, new)])
    });
    let pairs: Vec<_> = with_first.collect();
    let ratios = pairs
        .iter()
        .filter_map(|pair| about_pair(sides, *pair, timing, pairs.len() * goal.lanes, goal));
    // The old side runs too, so that both p50s come from the same stretches of time.
    let twins: HashMap<_, _> = pairs.iter().map(|[old, new]| (*new, *old)).collect();
    let last = sides.len() - 1;
    let gates = about_gates(&sides[last], rules, last).map(|mut question| {
        question
            .cells
            .extend(question.cells.iter().filter_map(|it| twins.get(it)).collect::<Vec<_>>());
        Question { decides_the_outcome: false, ..question }
    });
    ratios.chain(gates).collect()
}

fn about_gates(record: &Record, rules: &Rules, side: usize) -> impl Iterator<Item = Question> {
    gates::undecided_cells(record, rules).into_iter().map(move |cells| Question {
        cells: cells.into_iter().map(|cell| (side, cell)).collect(),
        decides_the_outcome: true,
        ..Question::default()
    })
}

fn about_pair(
    sides: &[Record],
    pair: [(usize, usize); 2],
    timing: Timing,
    among: usize,
    goal: Goal,
) -> Option<Question> {
    let cells = pair.map(|(side, index)| &sides[side].cells[index]);
    let ratio = paired(cells[0], cells[1], timing, among)?;
    let [before, after] = cells.map(|cell| cell.samples().take(SAMPLES_FOR_RARE_CALLS).count());
    let missing_samples =
        if could_be_overturned(&ratio) { SAMPLES_FOR_RARE_CALLS - before.min(after) } else { 0 };
    let is_imprecise = goal
        .precision
        .zip(ratio.ci)
        .is_some_and(|(share, [low, high])| (high / low).sqrt() > 1.0 + share);
    let is_open = ratio.verdict == Verdict::Inconclusive || missing_samples > 0 || is_imprecise;
    is_open.then(|| Question {
        cells: pair.into(),
        needs_longer_runs: ratio.open.as_ref().is_some_and(|it| it.part == Part::Total)
            && ratio.ci.is_some_and(|[_, high]| high < 1.0 + PART_MARGIN),
        missing_samples,
        decides_the_outcome: ratio.leaves_room_for(goal.rule_out),
    })
}

/// Whether a rare slow call that has not been seen yet would plausibly turn the verdict.
fn could_be_overturned(ratio: &Ratio) -> bool {
    ratio.verdict == Verdict::Same || (ratio.verdict == Verdict::Faster && ratio.ratio > 0.5)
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
