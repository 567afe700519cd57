//! Write an `evidence` lane in Rust: implement [`Lane`] and call [`serve`] from `main`.
//!
//! ```no_run
//! use evidence_harness::{Answer, Case, Gate, Gates, Lane, Recorder, Result, serve};
//!
//! struct Sum;
//!
//! impl Lane for Sum {
//!     type Fixture = Vec<u64>;
//!     type Input = ();
//!     type Output = u64;
//!
//!     fn setup(&self, case: &Case) -> Result<Vec<u64>> {
//!         Ok((0..case.count("n")? as u64).collect())
//!     }
//!
//!     fn measure(&self, numbers: &mut Vec<u64>, _: &(), recorder: &Recorder) -> Result<u64> {
//!         recorder.add("visited", numbers.len() as u64);
//!         Ok(numbers.iter().sum())
//!     }
//!
//!     fn answer(&self, _: &mut Vec<u64>, _: &(), sum: u64) -> Result<Answer> {
//!         Answer::json(&sum)
//!     }
//!
//!     fn assertions(&self) -> Gates {
//!         [("one_pass".into(), Gate::on("visited").equals("n"))].into()
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     serve(Sum)
//! }
//! ```
//!
//! The features `sqlite` (statement counting) and `criterion` (an adapter) are opt-in.

mod allocator;
mod case;
mod count;
#[cfg(feature = "criterion")]
pub mod criterion;
mod error;
mod lane;
mod memory;
pub mod protocol;
mod recorder;
#[doc(hidden)]
pub mod sources;
pub mod spec;
pub mod sql;
#[cfg(feature = "sqlite")]
pub mod sqlite;
mod worker;

pub use allocator::CountingAllocator;
pub use case::{Case, Typed, counts_within};
pub use count::{Count, Counts};
pub use error::{BadInput, Error, Result};
pub use lane::{Answer, Lane, Reset};
pub use memory::{ensure_fits_memory, memory_bytes};
pub use recorder::Recorder;
pub use spec::{Axes, Gate, Gates, Params, Table, TableKind, Tables, Value};
pub use worker::serve;
