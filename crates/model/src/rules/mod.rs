//! The part of a lane that judges and renders a record.

mod column;
pub mod gate_text;
mod set;
mod table;
pub mod validate;

pub use column::{Column, Contrast};
pub use set::{Rules, Selection, VariantRules};
pub use table::{TableRule, TableRules};
