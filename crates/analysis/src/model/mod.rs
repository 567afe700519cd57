//! The result file. Times are nanoseconds, and no number is NaN or infinite.

mod cell;
mod provenance;
mod rules;
mod verdicts;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use cell::*;
pub use provenance::*;
pub use rules::*;
pub use verdicts::*;

/// One lane's measurements and verdicts, with all that is needed to render them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LaneResult {
    #[schemars(extend("const" = LaneResult::SCHEMA))]
    pub schema: String,
    pub lane: String,
    pub status: Status,
    /// Why the lane as a whole could not be measured or judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub selection: Selection,
    pub rules: Rules,
    /// How the cells were timed; absent when they were only counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// Processor time of the lane's programs in a `run`. The rest of the command's is evidence's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub programs_processor_ns: Option<u64>,
    pub cells: Vec<Cell>,
    pub slopes: Vec<Slope>,
    pub comparisons: Vec<Comparison>,
    pub gates: Vec<GateResult>,
    pub warnings: Vec<Warning>,
}

impl LaneResult {
    pub const SCHEMA: &'static str = "evidence.result/1";

    /// What a schema cannot check: that no verdict reads better than what lies below it.
    pub fn check_verdicts(&self) -> Result<(), String> {
        let is_bad = |status| matches!(status, GateStatus::Fail | GateStatus::Error);
        let hides_finding =
            |gate: &&GateResult| gate.findings.iter().any(|it| it.status > gate.status);
        let hidden = self.gates.iter().find(|gate| {
            hides_finding(gate) || (self.status == Status::Pass && is_bad(gate.status))
        });
        match hidden {
            Some(gate) => Err(format!(
                "its status hides that the gate `{}` did not pass; run the lane again",
                gate.name
            )),
            None if self.status == Status::Pass && !self.cells.iter().all(Cell::is_ok) => {
                Err("its status hides a cell that was not measured; run the lane again".into())
            }
            None => Ok(()),
        }
    }

    /// Puts a saved result under today's rules. Cells that the lane has lost are dropped, and
    /// those that it has gained count as not measured.
    pub fn adopt(&mut self, mut rules: Rules) {
        let typed = std::mem::take(&mut self.rules.gates).into_iter();
        rules
            .gates
            .extend(typed.filter(|(name, gate)| *name == crate::gates::rule::describe(gate)));
        let saved = crate::grid::index(&self.cells);
        let cells = crate::grid::cells(&rules, &self.selection).into_iter().map(|cell| {
            let found =
                saved.get(&crate::grid::key(&cell.variant, &cell.params)).map(|it| (*it).clone());
            found.unwrap_or(Cell {
                error: Some("the saved result lacks this cell; run the lane again".into()),
                ..cell.clone()
            })
        });
        let cells: Vec<Cell> = cells.collect();
        self.error = cells
            .is_empty()
            .then(|| "the lane no longer has any cell of this result; run it again".into());
        (self.cells, self.rules) = (cells, rules);
    }
}

/// In rising order of severity.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pass,
    Fail,
    Error,
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    /// Whether rounds were added until the verdicts settled, which needs wider intervals.
    pub sequential: bool,
    /// A relative difference in time below this counts as none.
    #[schemars(range(min = 0))]
    pub margin: f64,
}

impl Timing {
    pub const DEFAULT_MARGIN: f64 = 0.02;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    Batched,
    FewSamples,
    UncheckedAnswer,
    AnswersDiffer,
    UnstableAnswer,
    UnstableCounter,
    CounterCaveat,
    TimeOutgrowsWork,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
