//! lane.toml. It is parsed into the plain types of [`spec`], which are then converted once into a
//! checked lane, so that nothing later has to parse or check again.

mod convert;
mod read;
pub mod spec;

pub use convert::rules;
pub use read::{LANE_FILE, from_spec, parse, read};
