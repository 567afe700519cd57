//! The vaults as `evidence` lanes.

mod cost;
mod inputs;
mod reference;

pub use cost::{LANE_FILE, RecallCost};
pub use reference::answer_line;
