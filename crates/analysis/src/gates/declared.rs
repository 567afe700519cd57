//! A gate from a lane file, a worker or `--gate`: which cells it judges, and in which way.

use evidence_harness::Gate;
use evidence_model::metric::Unit;
use evidence_model::{Cell, Finding};

use super::answers::answers_differ;
use super::bounds::Bounds;
use super::findings::{FindingWithCells, LEFT_OUT};
use super::scope::Scope;
use super::{budgets, growth, ratios, values};

pub(super) fn judge(scope: &Scope, gate: &Gate) -> Vec<FindingWithCells> {
    let Scope { record, rules, .. } = scope;
    let alone = |finding| vec![(finding, Vec::new())];
    let matches = |cell: &Cell| gate.filter.matches(&cell.variant, &cell.params);
    let bounds = match Bounds::of(gate) {
        Ok(bounds) => bounds,
        Err(problem) => return alone(Finding::error("", problem)),
    };
    if !record.cells.iter().any(matches) {
        return alone(match scope.declared_cells.iter().any(matches) {
            true => Finding::skipped(LEFT_OUT),
            false => Finding::error("", "its `where` matches no cell of the lane; correct it"),
        });
    }
    let metric = record.metrics.get(&gate.metric);
    if metric.is_sampled() && record.timing.is_none() {
        return alone(Finding::skipped(match answers_differ(record, rules) {
            true => "nothing was timed, because the answers differ",
            false => {
                "it needs times, which `evidence run` measures; a gate on `cpu.instructions` \
                 needs none"
            }
        }));
    }
    match &gate.slope_over {
        Some(axis) => growth::judge(scope, gate, axis, &bounds),
        None if metric.declared.unit == Unit::Ratio => ratios::judge(scope, gate, &bounds),
        None => {
            let judge = if metric.is_sampled() { budgets::judge } else { values::judge };
            let cells = record.cells.iter().enumerate().filter(|(_, cell)| matches(cell));
            cells.map(|(index, cell)| (judge(scope, cell, metric, &bounds), vec![index])).collect()
        }
    }
}
