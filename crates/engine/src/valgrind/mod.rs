//! Running programs under Valgrind, and reading what it counted.
//!
//! Cachegrind without its cache simulation is the cheapest way to count, but it reports only at
//! exit, counts a parent's instructions again in a forked child, and loses them at `exec`. So it is
//! used for the commands that do none of that. Callgrind, which is several times slower, does the
//! rest: it can report at any moment, and it records who called whom.

mod diagnosis;
mod installation;
mod launcher;
mod program;
mod reports;
mod settings;
mod steadiness;
pub(crate) mod vgdb;

pub(crate) use diagnosis::{SLOWDOWN, diagnose};
pub use installation::{HOW_TO_INSTALL, is_installed};
pub use launcher::{is_launch, launch};
pub(crate) use reports::Reports;
pub(crate) use settings::{Settings, Tool};
