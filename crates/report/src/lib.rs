//! Everything that people read: one table model, and its renderers. All of it is a pure function
//! of a result.

pub mod diff;
pub mod document;
pub mod exports;
pub mod html;
pub mod markdown;
pub mod plot;
pub mod race;
pub mod tables;
pub mod terminal;
pub mod verdict;
