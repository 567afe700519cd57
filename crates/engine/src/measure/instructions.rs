//! The pass that counts a cell's instructions.

use std::collections::HashSet;

use evidence_harness::Count;
use evidence_model::lane::Subject;
use evidence_model::metric::catalogue::INSTRUCTIONS;
use evidence_model::{Cell, CounterDetail, Source, words};
use evidence_process::{Fault, Step};
use itertools::Itertools;

use super::ready_cell::ReadyCell;
use crate::launch::Pass;
use crate::valgrind::{Settings, Tool};

/// Each input's two edges take about a fifth of a second.
const MOST_INPUTS: usize = 1000;

/// Remembers, by variant, what counting its earlier cells has shown.
#[derive(Default)]
pub(super) struct InstructionCounter {
    /// Those that fork or `exec` in a way that Cachegrind miscounts.
    need_callgrind: HashSet<String>,
    /// Those in which Python or Node ran most of the instructions.
    scripts: HashSet<String>,
}

impl InstructionCounter {
    /// Adds the counter to `cell`, or its second repeat if it has the first.
    pub fn count(&mut self, ready: &ReadyCell, cell: &mut Cell) -> Step<()> {
        let counts = self.count_each_input(ready, cell)?;
        let labels = counts.iter().flat_map(|count| &count.labels);
        let interpreted: u64 = labels.filter(|it| is_interpreter(it.0)).map(|it| it.1).sum();
        let totals = counts.iter().map(|count| count.total).collect_vec();
        if interpreted > totals.iter().sum::<u64>() / 2 {
            self.scripts.insert(cell.variant.clone());
        }
        match cell.counter_details.get_mut(INSTRUCTIONS).filter(|it| it.source == Source::Observed)
        {
            Some(detail) => {
                let mut pairs = detail.per_input.iter().zip(&totals);
                detail.unstable = pairs.find(|(a, b)| a != b).map(|(a, b)| [*a, *b]);
                detail.repeat = if detail.unstable.is_some() { totals } else { Vec::new() };
            }
            None => {
                cell.counters
                    .insert(INSTRUCTIONS.into(), totals.iter().copied().max().unwrap_or(0));
                let detail = CounterDetail {
                    source: Source::Observed,
                    per_input: totals,
                    ..Default::default()
                };
                cell.counter_details.insert(INSTRUCTIONS.into(), detail);
            }
        }
        Ok(())
    }

    pub fn is_script(&self, cell: &Cell) -> bool {
        self.scripts.contains(&cell.variant)
    }

    fn count_each_input(&mut self, ready: &ReadyCell, cell: &Cell) -> Step<Vec<Count>> {
        if is_whole_command(ready, cell) && !self.need_callgrind.contains(&cell.variant) {
            if let Ok(counts) = run_under(Tool::Cachegrind, ready, cell)? {
                return Ok(counts);
            }
            self.need_callgrind.insert(cell.variant.clone());
        }
        run_under(Tool::Callgrind, ready, cell)?.map_err(Fault::Failed)
    }
}

/// Each input's count, or else why this tool could not give it.
pub(super) fn run_under(
    tool: Tool,
    ready: &ReadyCell,
    cell: &Cell,
) -> Step<Result<Vec<Count>, String>> {
    if ready.inputs > MOST_INPUTS {
        return Err(Fault::Failed(format!(
            "instructions can be counted for {} inputs at most, and it has {}; let each input do more",
            words::count(MOST_INPUTS as u64),
            words::count(ready.inputs as u64),
        )));
    }
    let mut gates = ready.plan.rules.gates.values();
    let has_slope_gate = gates.any(|gate| gate.metric == INSTRUCTIONS && gate.slope_over.is_some());
    let settings = Settings { tool, allows_jit: is_whole_command(ready, cell) && !has_slope_gate };
    let mut running = ready.start_warm(cell, Pass::Instructions(settings))?;
    let mut counts = Vec::new();
    for input in 0..ready.inputs {
        let mut readings = running.count(input, false)?.readings.pop().unwrap_or_default();
        match readings.counts.remove(INSTRUCTIONS) {
            Some(count) => counts.push(count),
            None => return Ok(Err(readings.absent.into_values().collect())),
        }
    }
    running.stop().map(|()| Ok(counts))
}

/// Whether the measured processes start and end inside the region.
fn is_whole_command(ready: &ReadyCell, cell: &Cell) -> bool {
    let variant = ready.plan.variant(cell);
    matches!(variant.subject, Subject::Command(_)) && !variant.measures_its_service()
}

fn is_interpreter(program: &str) -> bool {
    program.starts_with("python") || matches!(program, "node" | "nodejs")
}
