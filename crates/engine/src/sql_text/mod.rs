//! Reads SQL whose dialect is unknown, to classify it, to filter it and to label it.
//!
//! Counts follow the likeliest reading of a statement. A label hides what any reading hides.

mod filter;
mod label;
mod lexer;
mod recognise;
mod split;
mod statement;
#[cfg(test)]
mod tests;
mod value_positions;

pub(crate) use filter::Filter;
pub(crate) use label::label;
pub(crate) use recognise::{holds_sql, without_sql_values};
pub(crate) use split::split;
pub(crate) use statement::Statement;
