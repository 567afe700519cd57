//! The quantities that gates and tables can name.
//!
//! Each has a [`Declaration`]: its unit, its precision and the kind of label behind it. Gates,
//! accepted counts, comparisons and tables read the declaration. Only the [`catalogue`] knows
//! which name has which.

pub mod catalogue;
mod declaration;
mod figure;
mod named;
mod tolerance;

pub use declaration::{Declaration, LabelKind, Precision, Tracking, Unit};
pub use figure::Figure;
pub use named::{Metric, Metrics};
pub use tolerance::Tolerance;
