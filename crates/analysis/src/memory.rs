//! Whether a cell's peak of memory changed between two records.

use evidence_model::metric::{Figure, Metric};
use evidence_model::{Cell, Rules};
use itertools::Itertools;

/// Runtimes take memory from the system in steps of a few megabytes, so by default a smaller
/// change says nothing, however small the program is.
const SMALLEST_CHANGE_BYTES: u64 = 8_000_000;

/// The old and the new peak, if they differ by more than the same code would. Of each side's peaks
/// it gives the one that is nearest to the other side.
pub(crate) fn change(cells: [&Cell; 2], rules: &Rules) -> Option<[u64; 2]> {
    // The counting pass does the same work on both sides, and sees all processes together. A record
    // from before it measured memory has only the peaks of its timed runs.
    let were_counted = cells.iter().all(|cell| !cell.counted_peaks_bytes.is_empty());
    let [old, new] = cells.map(|cell| match were_counted {
        true => cell.counted_peaks_bytes.iter().copied().minmax().into_option(),
        false => cell.runs.iter().filter_map(|run| run.peak_rss_bytes).minmax().into_option(),
    });
    let ((old_least, old_most), (new_least, new_most)) = (old?, new?);
    let [old, new] = match () {
        () if new_least > old_most => [old_most, new_least],
        () if new_most < old_least => [old_least, new_most],
        () => return None,
    };
    let metric = Metric::from(Figure::PeakMemory);
    let floor = if rules.tolerance.contains_key(metric.name) { 0 } else { SMALLEST_CHANGE_BYTES };
    // The gap must also stand out from how much the steadier side varies by itself.
    let noise = (old_most - old_least).min(new_most - new_least).saturating_mul(2);
    let is_change =
        old.abs_diff(new) > floor.max(noise) && !rules.precision(metric).equates(old, new);
    is_change.then_some([old, new])
}
