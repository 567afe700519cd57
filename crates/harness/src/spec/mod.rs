//! The parts of a lane that a worker can declare as well as a lane file.

mod call;
mod filter;
mod gate;
mod table;
mod value;

pub use call::Call;
pub use filter::{Filter, Range, Selector, VARIANT};
pub use gate::{Gate, Gates, Limit};
pub use table::{Table, TableKind, Tables};
pub use value::{Axes, Params, Value};
