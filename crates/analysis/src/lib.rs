//! Verdicts as pure functions of records and rules: statistics, slopes, gates and comparisons.
//! Nothing here reads a clock or starts a process.

mod accepted;
mod blame;
pub mod changes;
pub mod comparison;
pub mod diff;
mod gates;
pub mod interval;
mod judge;
mod label_changes;
mod memory;
pub mod names;
mod saved;
pub mod second_look;
pub mod slope;
pub mod statement_text;
pub mod stopping;
pub mod summary;
mod warnings;

pub use accepted::accept;
pub use gates::answers_differ;
pub use judge::{Policy, judge, orphaned};
pub use saved::under_new_rules;
