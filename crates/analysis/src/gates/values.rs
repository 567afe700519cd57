//! Gates on a cell's own counts and figures.

use evidence_model::metric::{Figure, LabelKind, Metric};
use evidence_model::{Cell, Finding, GateStatus, ServiceRole};
use itertools::Itertools;

use super::bounds::Bounds;
use super::findings::unmeasured;
use super::scope::{Scope, unstable};
use crate::{blame, label_changes};

const LABELS_SHOWN: usize = 8;

pub(super) fn judge(scope: &Scope, cell: &Cell, metric: Metric, bounds: &Bounds) -> Finding {
    let name = metric.name;
    if let Some(finding) = unmeasured(cell).or_else(|| scope.unusable_counter(cell, metric)) {
        return finding;
    }
    let allowed = match bounds.at(&cell.params) {
        Ok(allowed) => allowed,
        Err(problem) => return Finding::error(cell.name(), problem),
    };
    let Some(figure) = metric.of(cell) else {
        let why = match (metric.figure, cell.service) {
            (Some(Figure::PeakMemory), _) => "a service's memory can be seen only on Linux",
            (_, Some(ServiceRole::Measured)) => {
                "the client's processor time says nothing about the service; gate `time.p50`, or set \
                 `measured = false` on the service"
            }
            _ => "only commands have processor times",
        };
        return Finding::error(cell.name(), format!("`{name}` was not measured; {why}"));
    };
    let detail = cell.counter_details.get(name).filter(|_| metric.is_counter());
    // A counter may vary within its tolerance, but a verdict that varies with it would be flaky.
    let mut repeats = detail.into_iter().flat_map(|it| it.per_input.iter().zip(&it.repeat));
    let holds = |count: &u64| allowed.holds(*count as f64);
    if let Some((first, second)) = repeats.find(|(first, second)| holds(first) != holds(second)) {
        return unstable(cell, name, [*first, *second]);
    }
    let values =
        detail.map_or(vec![figure], |it| it.per_input.iter().map(|n| *n as f64).collect_vec());
    // The largest value comes first, since the labels belong to it.
    let outside = [&figure].into_iter().chain(&values).find(|value| !allowed.holds(**value));
    let Some(&value) = outside else { return Finding::pass() };
    let input = values.iter().position(|other| *other == value).filter(|_| values.len() > 1);
    let input = input.map(|input| format!(" at input {input}")).unwrap_or_default();
    let limit = allowed.describe(|limit| metric.show(limit));
    let message = format!("{name} is {}{input}, but must be {limit}", metric.show(value));
    // The labels of the largest input would not explain another input's value.
    let behind = detail.filter(|_| value == figure).map(|it| match metric.declared.labels {
        LabelKind::Function => blame::costliest(cell),
        _ => label_changes::most_frequent(it, LABELS_SHOWN),
    });
    Finding {
        behind: behind.unwrap_or_default(),
        ..Finding::new(GateStatus::Fail, cell.name(), message)
    }
}
