use super::declaration::{Declaration, Precision, Unit};
use super::tolerance::Tolerance;

/// A metric of time or memory, or a ratio. Every other metric is a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Figure {
    /// The median time under its bare name, as slopes use it.
    Time,
    Min,
    P50,
    P95,
    Max,
    Mean,
    User,
    System,
    /// A variant's time over the first variant's.
    Ratio,
    PeakMemory,
    /// A variant's instructions over the first variant's.
    InstructionRatio,
}

impl Figure {
    pub const ALL: [Self; 11] = {
        use Figure::*;
        [Time, Min, P50, P95, Max, Mean, User, System, Ratio, PeakMemory, InstructionRatio]
    };

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|figure| figure.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.name_and_header().0
    }

    /// The shorter name that heads its column in a table.
    pub fn header(self) -> &'static str {
        self.name_and_header().1
    }

    fn name_and_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Time => ("time", "time"),
            Self::Min => ("time.min", "min"),
            Self::P50 => ("time.p50", "p50"),
            Self::P95 => ("time.p95", "p95"),
            Self::Max => ("time.max", "max"),
            Self::Mean => ("time.mean", "mean"),
            Self::User => ("time.user", "user"),
            Self::System => ("time.system", "system"),
            Self::Ratio => ("time.ratio", "ratio"),
            Self::PeakMemory => ("memory.peak", "peak memory"),
            Self::InstructionRatio => ("cpu.instructions.ratio", "instruction ratio"),
        }
    }

    pub fn declaration(self) -> Declaration {
        match self {
            Self::Ratio => Declaration::sampled(Unit::Ratio),
            Self::InstructionRatio => {
                Declaration { unit: Unit::Ratio, ..Declaration::INSTRUCTIONS }
            }
            // Allocators and garbage collectors make the peak of the same code vary widely.
            Self::PeakMemory => Declaration {
                precision: Precision::Within(Tolerance::Percent(25.0)),
                ..Declaration::sampled(Unit::Bytes)
            },
            _ => Declaration::sampled(Unit::Nanoseconds),
        }
    }
}
