//! Ratios between two cells' times.

mod bounds;
mod first_call;
mod paired;
mod pairs;
mod parts;
mod unpaired;

pub use paired::paired;
pub(crate) use pairs::{all, for_tables};
pub use pairs::{for_tables_of_version_1, pairs};
pub(crate) use parts::PART_MARGIN;
pub use unpaired::unpaired;
