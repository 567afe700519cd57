//! Takes back the zero of a filter whose path no cell showed to be real.

use evidence_model::lane::{CounterFilter, Template};
use evidence_model::{Cell, CellStatus, Record, Source};

use crate::filter_paths::FilterPath;
use crate::plan::Plan;

/// An old side may rely on a path that only a newer side has. The reverse would hide a folder that
/// was renamed.
pub(super) fn withdraw_zeros(plans: &[&Plan], records: &mut [Record]) {
    for (side, (plan, record)) in plans.iter().zip(records).enumerate() {
        for (name, filter) in &plan.lane.filters {
            let CounterFilter::Files { under: Some(under), .. } = filter else { continue };
            let is_unfounded = |cell: &&mut Cell| {
                let path = FilterPath::of(under, &cell.params);
                cell.counter_details.get(name).is_some_and(|it| it.source == Source::Observed)
                    && !plans[side..].iter().any(|plan| plan.real_paths.contains(&path))
            };
            let is_gated = plan.rules.gates.values().any(|gate| gate.metric == *name);
            let reason = reason(under, plan);
            for cell in record.cells.iter_mut().filter(is_unfounded) {
                cell.counters.remove(name);
                cell.counter_details.remove(name);
                cell.absent_counters.insert(name.clone(), reason.clone());
                // A gate reports an absent counter. Without one, nothing else would.
                if !is_gated && side + 1 == plans.len() {
                    cell.status = CellStatus::Error;
                    cell.error = Some(format!("`{name}` counts nothing: {reason}").into());
                }
            }
        }
    }
}

fn reason(under: &Template, plan: &Plan) -> String {
    let path = match under.unfilled() {
        written if written.starts_with('{') => written,
        written => plan.scrubber.scrub(&plan.lane.start_folder().join(written).to_string_lossy()),
    };
    format!(
        "{path} does not exist, and no cell made it or tried to reach it; correct `under`, or \
         create it in `setup` if the zero is meant"
    )
}
