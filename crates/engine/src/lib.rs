//! Turns a lane file into a result: planning, child processes, the two passes, and the store.

mod answer;
mod counting;
mod environment;
mod error;
pub mod lane_file;
mod lint;
mod measure;
mod pace;
pub mod plan;
pub mod project;
mod provenance;
pub mod request;
pub mod revision;
pub mod schema;
mod scrub;
mod session;
mod site;
mod sql_text;
pub mod store;
mod subject;
pub mod template;
mod timing;

pub use error::{Error, Result};
pub use evidence_process::{self as supervisor, interrupt};
pub use measure::{Effort, measure};
pub use scrub::without_private_text;
pub use session::{Progress, Session};

use evidence_process::scratch;
