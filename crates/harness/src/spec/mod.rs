//! The plain types that lane.toml parses into.

mod filter;
mod gate;
mod lane_file;
mod table;
mod value;

pub use filter::{Filter, Range, Selector, VARIANT};
pub use gate::{Gate, Gates, Limit};
pub use lane_file::{Call, Check, Compare, CounterFilter, LaneSpec, Program, Service, Variant};
pub use table::{Table, TableKind, Tables};
pub use value::{Axes, Params, Value};
