//! Charts as SVG. They take their colours from CSS, so they follow light and dark.

mod curve;
mod frame;
mod scale;
mod spread;

pub use curve::{Curve, curves};
pub(crate) use frame::STYLE;
pub use frame::is_ours;
pub(crate) use spread::{distributions, ratios};
