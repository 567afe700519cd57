//! What was measured. Times are nanoseconds, and no number is NaN or infinite.

mod cell;
mod counter;
mod labels;
mod profile;
mod provenance;
mod run;
mod whole;

pub use cell::{Answer, AnswerDetail, Cell, CellStatus, ServiceRole};
pub use counter::{CounterDetail, Sites, Source};
pub use labels::{Labels, OTHER_LABELS};
pub use profile::{FunctionCost, Profile, ProfileKind};
pub use provenance::{Commit, DEFAULT_SEED, Host, Provenance, Toolchain};
pub use run::{Run, StagedSample, TimeSummary};
pub use whole::{Record, Timing};
