//! What follows from a record and its rules. The crate `evidence-analysis` works it out.

mod gate;
mod ratio;
mod slope;
mod whole;

pub use gate::{ACCEPTED_COUNTS, BEFORE_SITES, Finding, GateResult, GateStatus, SAME_ANSWER};
pub use ratio::{Comparison, Part, PartRatio, Ratio, Verdict};
pub use slope::{Growth, NetExponent, Segment, Slope};
pub use whole::{Status, Verdicts, Warning, WarningKind};
