//! Everything that people read: one table model, and its renderers. All of it is a pure function
//! of a result.

pub mod markdown;
pub mod tables;
pub mod terminal;
pub mod verdict;
