//! Everything that people read: one table model, and its renderers. All of it is a pure function
//! of a result. It shows verdicts, and never works one out.

pub mod diff;
pub mod document;
pub mod exports;
pub mod html;
mod html_parts;
pub mod markdown;
mod plain;
pub mod plot;
pub mod race;
mod ratio_text;
mod repeats;
pub mod tables;
pub mod terminal;
mod text_table;
pub mod verdict;

pub use plain::plain;
pub use text_table::{TextColumn, TextTable};
