use evidence_harness::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::Format;
use super::result::LaneResult;
use crate::message::Message;
use crate::metric::Metric;
use crate::record::{Cell, Provenance};
use crate::serde_defaults::is_default;
use crate::verdict::{GateResult, GateStatus, Ratio, Status};
use crate::words::{self, count};

/// One lane before and after a change, as `compare` prints and saves it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LaneDiff {
    #[schemars(extend("enum" = Format::COMPARISON.readable()))]
    pub schema: String,
    pub lane: String,
    pub status: Status,
    /// Nothing failed, so the status is `pass` and the exit code 0, but a verdict is still open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inconclusive: bool,
    pub times: Times,
    /// A relative difference in time below this counts as none.
    pub margin: f64,
    /// A cell is inconclusive while a slowdown by this share remains possible.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule_out: Option<f64>,
    pub old: Provenance,
    pub new: Provenance,
    /// Worst first.
    pub comparisons: Vec<CellDiff>,
    /// The lane's own gates that the new side did not pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gates: Vec<GateResult>,
    /// All that was measured on each side. Only `--save` keeps it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sides: Option<Box<Sides>>,
}

impl LaneDiff {
    /// What a schema cannot check: that the status reads no better than the cells below it.
    pub fn check_consistency(&self) -> Result<(), String> {
        let worst = self.comparisons.iter().find(|cell| cell.change <= Change::Regressed);
        if let Some(cell) = worst.filter(|_| self.status == Status::Pass) {
            return Err(format!(
                "its status hides that {} did not pass; compare again",
                cell.name()
            ));
        }
        let failed = self.gates.iter().find(|gate| gate.status >= GateStatus::Fail);
        if let Some(gate) = failed.filter(|_| self.status == Status::Pass) {
            return Err(format!(
                "its status hides that the gate `{}` did not pass; compare again",
                gate.name
            ));
        }
        let mut sides = self.sides.iter().flat_map(|sides| [&sides.old, &sides.new]);
        sides.try_for_each(LaneResult::check_consistency)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sides {
    pub old: LaneResult,
    pub new: LaneResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Times {
    /// The two sides took turns in the same rounds.
    Paired,
    /// The two sides were timed apart, on one host.
    Unpaired,
    /// The results come from different hosts.
    NotComparable,
    /// The two sides were only counted.
    NotTaken,
}

/// Worst first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Error,
    Regressed,
    Inconclusive,
    Improved,
    Changed,
    Added,
    Removed,
    /// The time may have moved a little, but a slowdown as large as `rule_out` is ruled out.
    Similar,
    Unchanged,
}

/// What happened to one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CellDiff {
    pub variant: String,
    pub params: Params,
    pub change: Change,
    /// What is wrong with the cell or its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Message>,
    pub answer_changed: bool,
    pub counters: Vec<CounterChange>,
    /// The old and the new peak of memory, where they differ by more than it may vary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_bytes: Option<[u64; 2]>,
    /// Old, then new.
    pub p50_ns: [Option<f64>; 2],
    /// New time over old.
    #[serde(flatten)]
    pub time: Option<Ratio>,
    /// Where only the time got slower, the functions that grew most.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slower_in: Vec<String>,
}

impl CellDiff {
    /// A verdict on `cell` with no details yet.
    pub fn of(cell: &Cell, change: Change) -> Self {
        Self {
            variant: cell.variant.clone(),
            params: cell.params.clone(),
            change,
            problem: None,
            answer_changed: false,
            counters: Vec::new(),
            peak_bytes: None,
            p50_ns: [None; 2],
            time: None,
            slower_in: Vec::new(),
        }
    }

    pub fn name(&self) -> String {
        words::cell_name(&self.variant, &self.params)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CounterChange {
    pub counter: String,
    /// Absent on a side that did not report the counter.
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// The input that rose most, or else fell least, where there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<usize>,
    /// The statements, paths or functions that moved, largest move first.
    pub labels: Vec<String>,
}

impl CounterChange {
    /// A counter that vanished may hide any growth, and one that appears has grown from zero.
    pub fn is_worse(&self) -> bool {
        self.new.is_none_or(|new| new > self.old.unwrap_or(0))
    }

    pub fn describe(&self) -> String {
        let name = &self.counter;
        let input = self.input.map(|input| format!(" at input {input}")).unwrap_or_default();
        // Two counts of nine digits are hard to compare by eye.
        let size = match (self.old, self.new) {
            (Some(old @ 1..), Some(new)) if Metric::from_catalogue(name).is_nearly_exact() => {
                format!(" ({})", words::change(new as f64 / old as f64))
            }
            _ => String::new(),
        };
        match (self.old.map(count), self.new.map(count)) {
            (Some(old), Some(new)) => format!("{name} went from {old} to {new}{input}{size}"),
            (Some(old), None) => format!("{name} was {old}{input} and is no longer reported"),
            (_, new) => format!("{name} is new, at {}{input}", new.unwrap_or_default()),
        }
    }
}
