//! Noticing a speed-up that exists only because every sample repeats the same call.

use evidence_model::Cell;
use evidence_model::quantile::median;

const MANY_TIMES: f64 = 5.0;

/// How long the first call of the `faster` cell takes, if that may be all that its speed-up means:
/// the call fills a cache, or changes its input in place, and later samples find the work done.
pub(super) fn explaining(faster: &Cell, slower: &Cell) -> Option<f64> {
    let ((first, later), (others_first, others_later)) = (calls(faster)?, calls(slower)?);
    // A JIT or cold caches slow the first call of both. And the first call of a very quick
    // operation is always many times its later ones, but then it is still far below the other's.
    let stands_out = first / later >= MANY_TIMES * (others_first / others_later).max(1.0);
    (stands_out && first >= others_later / 4.0).then_some(first)
}

/// The median first call, and the median of the later calls on the same input.
fn calls(cell: &Cell) -> Option<(f64, f64)> {
    let first: Vec<f64> =
        cell.runs.iter().filter_map(|run| Some(run.first_call_ns? as f64)).collect();
    let samples = cell.runs.iter().flat_map(|run| run.inputs.iter().zip(&run.samples_ns));
    let later: Vec<f64> = samples.filter(|(input, _)| **input == 0).map(|(_, ns)| *ns).collect();
    (!first.is_empty() && !later.is_empty()).then(|| (median(&first), median(&later)))
}
