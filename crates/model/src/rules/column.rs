use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::metric::Figure;

/// One entry of a table's `columns`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(inline)]
pub enum Column {
    Figure(Figure),
    /// The shortest and the longest sample.
    Range,
    /// Whether a cell's range of times lies apart from that of the variant above it.
    Disjoint,
    Contrast(Contrast),
    /// A counter, or a stage in a table of stages.
    Named(String),
}

/// A way to show the ratio of two variants' times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contrast {
    Speedup,
    Ratio,
    Change,
    Interval,
    Verdict,
}

impl Column {
    /// The columns that are not metrics of one cell.
    pub const DERIVED: [Self; 7] = [
        Self::Range,
        Self::Disjoint,
        Self::Contrast(Contrast::Speedup),
        Self::Contrast(Contrast::Ratio),
        Self::Contrast(Contrast::Change),
        Self::Contrast(Contrast::Interval),
        Self::Contrast(Contrast::Verdict),
    ];

    /// As it is written in a lane file.
    pub fn name(&self) -> &str {
        self.name_and_header().0
    }

    pub fn header(&self) -> &str {
        self.name_and_header().1
    }

    fn name_and_header(&self) -> (&str, &str) {
        match self {
            Self::Figure(figure) => (figure.name(), figure.header()),
            Self::Range => ("time.range", "range"),
            Self::Disjoint => ("disjoint", "disjoint"),
            Self::Contrast(Contrast::Speedup) => ("speedup", "speed-up"),
            Self::Contrast(Contrast::Ratio) => (Figure::Ratio.name(), Figure::Ratio.header()),
            Self::Contrast(Contrast::Change) => ("change", "change"),
            Self::Contrast(Contrast::Interval) => ("interval", "interval"),
            Self::Contrast(Contrast::Verdict) => ("verdict", "verdict"),
            Self::Named(name) => (name, name),
        }
    }
}

impl From<String> for Column {
    fn from(name: String) -> Self {
        let derived = Self::DERIVED.into_iter().find(|column| column.name() == name);
        derived.or(Figure::named(&name).map(Self::Figure)).unwrap_or(Self::Named(name))
    }
}

impl From<Column> for String {
    fn from(column: Column) -> Self {
        column.name().into()
    }
}
