//! The JSON files that users keep. Each names its kind and version in the field `schema`.

mod accepted;
mod comparison;
mod format;
mod result;

pub use accepted::{Accepted, AcceptedCell, Counter};
pub use comparison::{CellDiff, Change, CounterChange, LaneDiff, Sides, Times};
pub use format::Format;
pub use result::LaneResult;
