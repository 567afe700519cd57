use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gate::{GateResult, GateStatus, SAME_ANSWER};
use super::ratio::Comparison;
use super::slope::Slope;
use crate::message::Message;

/// Everything that was concluded about one lane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdicts {
    pub status: Status,
    /// Nothing failed, but a gate is still open, so it is not called a pass.
    pub is_inconclusive: bool,
    /// Why the lane as a whole could not be judged.
    pub error: Option<String>,
    pub slopes: Vec<Slope>,
    pub comparisons: Vec<Comparison>,
    /// The further pairs that tables show, because they pick or reorder the variants.
    pub table_comparisons: Vec<Comparison>,
    pub gates: Vec<GateResult>,
    pub warnings: Vec<Warning>,
}

impl Verdicts {
    /// Whether a variant gave a wrong answer, which makes its times meaningless.
    pub fn answers_differ(&self) -> bool {
        let findings =
            self.gates.iter().filter(|it| it.name == SAME_ANSWER).flat_map(|it| &it.findings);
        findings.into_iter().any(|finding| finding.status == GateStatus::Fail)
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

/// What a reader should know before trusting a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: Message,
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
    FixedCostDominates,
    WhoseFigures,
    SlowFirstCall,
}
