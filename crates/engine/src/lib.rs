//! Measures a checked lane and returns its record. It reads no lane file, stores nothing and
//! concludes nothing: it asks `evidence-analysis` only whether more rounds are needed.

mod answer;
mod audit;
mod axis_values;
mod context;
mod counting;
mod filter_paths;
mod instrument;
mod launch;
mod measure;
mod plan;
mod planning;
mod profile;
mod provenance;
mod running;
mod scrub;
mod service;
mod session;
mod side;
mod sql_text;
mod subject;
pub mod valgrind;
mod workspace;

pub use measure::{Effort, measure};
pub use plan::Plan;
pub use planning::{plan, plan_side, rules_of};
pub use scrub::{PrivateSpan, private_spans, without_private_text};
pub use session::{Progress, Session};
