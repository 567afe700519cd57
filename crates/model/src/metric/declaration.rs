use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tolerance::Tolerance;

/// What a metric's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Declaration {
    pub unit: Unit,
    pub precision: Precision,
    pub labels: LabelKind,
    pub tracking: Tracking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Count,
    Bytes,
    Nanoseconds,
    /// One variant's figure over another's.
    Ratio,
}

/// How two measurements of the same code may differ, which decides how a metric is judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Any difference is a change.
    Exact,
    /// A difference within the tolerance is none.
    Within(Tolerance),
    /// It varies from run to run, so it comes from the timing pass and is judged statistically.
    Sampled,
}

impl Precision {
    /// Whether `new` counts as the same value as `old`.
    pub fn equates(self, old: u64, new: u64) -> bool {
        match self {
            Self::Within(tolerance) => tolerance.allows(old, new),
            Self::Exact | Self::Sampled => old == new,
        }
    }
}

/// What the labels behind a count are. It decides how they are cleaned before they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LabelKind {
    None,
    /// Whatever the program chose.
    Text,
    /// SQL, which is stored without its values.
    Statement,
    Path,
    Program,
    Address,
    /// A Redis command or an HTTP request, which its decoder has already freed of values.
    Request,
    /// They come from a profile, which is taken only to explain a failure.
    Function,
}

/// When a counter is accepted and compared. One that includes a runtime's own work, such as the
/// files that Python opens as it starts, would otherwise fail with every upgrade of that runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tracking {
    Always,
    /// When the program reports it itself, or when a gate, a table or a filter names it.
    WhenReportedOrNamed,
    /// Only when a gate, a table or a filter names it.
    WhenNamed,
    /// Compared on one host and never accepted, since it depends on the host's libraries and
    /// processor.
    OnOneHost,
}

impl Declaration {
    /// Hash tables, allocators and threads move a count of instructions a little from run to run.
    pub(super) const INSTRUCTIONS: Self = Self {
        unit: Unit::Count,
        precision: Precision::Within(Tolerance::Percent(1.0)),
        labels: LabelKind::Function,
        tracking: Tracking::OnOneHost,
    };

    /// An exact count that is always tracked.
    pub const fn counter(labels: LabelKind) -> Self {
        Self { unit: Unit::Count, precision: Precision::Exact, labels, tracking: Tracking::Always }
    }

    pub const fn sampled(unit: Unit) -> Self {
        Self { unit, precision: Precision::Sampled, ..Self::counter(LabelKind::None) }
    }
}
