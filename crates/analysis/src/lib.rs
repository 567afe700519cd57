//! The result model and everything that is a pure function of it: statistics, slopes and gates.
//! Nothing here reads a clock or starts a process.

pub mod accepted;
pub mod changes;
pub mod comparison;
pub mod diff;
pub mod formula;
pub mod gates;
pub mod grid;
pub mod interval;
pub mod metric;
pub mod model;
pub mod slope;
pub mod stopping;
pub mod summary;
mod warnings;
pub mod words;

pub use gates::judge;
pub use model::*;
