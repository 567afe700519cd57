//! The vaults as `evidence` lanes.

mod cost;
mod fill;
mod inputs;
mod reference;

pub use cost::{LANE_FILE, RecallCost};
pub use fill::{FILL_LANE_FILE, FillCost};
pub use reference::answer_line;
