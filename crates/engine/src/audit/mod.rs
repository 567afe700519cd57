//! Checks that the old side of a comparison does not use today's code.
//!
//! There are too many routes into the working tree to close them all. So the old side's builds, and
//! one extra start of its programs, run under a tracer that lists the files they use there.

mod cells;
mod stray_files;
mod watching;

pub(crate) use cells::audit_cells;
pub(crate) use watching::run_build;
