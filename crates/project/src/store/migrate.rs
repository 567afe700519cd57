//! Migrations from the formats of earlier releases.
//!
//! A new version only adds fields, so an old file parses into today's types. A migration then works
//! out the added fields from the old ones, where that is possible. It never changes a measurement
//! or a verdict, and the file on disk stays as it is until a command replaces it.

use evidence_analysis::comparison;
use evidence_model::metric::catalogue::declaration_of_counter;
use evidence_model::metric::{Declaration, Figure, Unit};
use evidence_model::{Accepted, Labels, LaneResult, OTHER_LABELS};

/// Version 1 had no declarations of metrics, and left the ratios in tables to the report.
pub(super) fn result_from_1(mut result: LaneResult) -> LaneResult {
    let record = &mut result.record;
    // Memory was measured only in the timing pass, once for each run.
    record.metrics.0.insert(Figure::PeakMemory.name().into(), Declaration::sampled(Unit::Bytes));
    for cell in &mut record.cells {
        for name in cell.counters.keys() {
            if !record.metrics.0.contains_key(name) {
                record.metrics.0.insert(name.clone(), declaration_of_counter(name));
            }
        }
        cell.counter_details.values_mut().for_each(|detail| bound_others(&mut detail.labels));
    }
    // A result with a wrong answer has no comparisons, and its tables show none.
    if !result.verdicts.comparisons.is_empty() {
        result.verdicts.table_comparisons =
            comparison::for_tables_of_version_1(record, &result.rules);
    }
    result
}

pub(super) fn counts_from_1(mut accepted: Accepted) -> Accepted {
    let counters = accepted.cells.iter_mut().flat_map(|cell| cell.counters.values_mut());
    counters.for_each(|counter| bound_others(&mut counter.labels));
    Accepted { is_from_version_1: true, ..accepted }
}

/// Version 1 kept the 40 most frequent labels and added up the rest, so none of the rest was more
/// frequent than the rarest one kept, or than their sum.
fn bound_others(labels: &mut Labels) {
    if labels.counts.contains_key(OTHER_LABELS) {
        labels.others_at_most = labels.counts.values().copied().min().unwrap_or(0);
    }
}
