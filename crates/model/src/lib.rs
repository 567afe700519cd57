//! The types that the other crates share. Nothing here reads a clock or starts a process.
//!
//! A [`lane::Lane`] says what to measure, and its [`Rules`] say how to judge it. Measuring gives a
//! [`Record`], which never changes afterwards. [`Verdicts`] are a pure function of the two, and a
//! [`LaneResult`] is the file that holds all three.

mod error;
pub mod formula;
pub mod grid;
pub mod lane;
mod message;
pub mod metric;
pub mod power_law;
mod problem;
pub mod quantile;
mod record;
pub mod rules;
mod serde_defaults;
mod stored;
mod verdict;
pub mod words;

pub use error::{Error, Result};
pub use message::{Audience, Message};
pub use problem::{Checked, Problem, require};
pub use record::*;
pub use rules::{Rules, Selection};
pub use stored::*;
pub use verdict::*;
