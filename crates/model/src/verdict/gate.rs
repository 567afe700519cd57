use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::message::Message;
use crate::serde_defaults::is_default;

/// The built-in gate that holds variants to one answer.
pub const SAME_ANSWER: &str = "same_answer";
/// The built-in gate that holds a lane to its accepted counts.
pub const ACCEPTED_COUNTS: &str = "accepted_counts";

/// Starts the line that says where the label above it came from.
pub const BEFORE_SITES: &str = "  at ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateResult {
    pub name: String,
    pub status: GateStatus,
    /// The rule in words, such as `sql.statements == 3`.
    pub rule: String,
    /// What did not pass, worst first, or why the gate was skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Vec<Finding>,
}

/// In rising order of weight: a gate takes the status of its heaviest finding.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Skipped,
    Pass,
    Inconclusive,
    Fail,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub status: GateStatus,
    /// Empty when the finding is about the whole gate.
    pub cell: String,
    pub message: Message,
    /// The statements, paths or programs behind a count, most frequent first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub behind: Vec<String>,
}

impl Finding {
    pub fn new(status: GateStatus, cell: impl Into<String>, message: impl Into<Message>) -> Self {
        Self { status, cell: cell.into(), message: message.into(), behind: Vec::new() }
    }

    pub fn error(cell: impl Into<String>, message: impl Into<Message>) -> Self {
        Self::new(GateStatus::Error, cell, message)
    }

    pub fn pass() -> Self {
        Self::new(GateStatus::Pass, "", "")
    }

    pub fn skipped(reason: &str) -> Self {
        Self::new(GateStatus::Skipped, "", reason)
    }

    /// The first file and line of source among those behind it.
    pub fn site(&self) -> Option<(&str, usize)> {
        let sites = self.behind.iter().find_map(|line| line.strip_prefix(BEFORE_SITES))?;
        let (file, line) = sites.split(", ").next()?.rsplit_once(':')?;
        Some((file, line.parse().ok()?))
    }

    /// The cell, if any, and the message.
    pub fn headline(&self) -> Message {
        match self.cell.as_str() {
            "" => self.message.clone(),
            cell => self.message.map(|message| format!("{cell}: {message}")),
        }
    }
}
