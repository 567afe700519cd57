//! From a profiler's files to the cost of each of the project's own functions.
//!
//! Nobody can act on "memcpy grew". So whatever a library or a runtime does is charged to the
//! nearest caller that is in the project.

mod call_graph;
mod callgrind_file;
mod origin;
mod script;
mod symbols;
mod tally;

pub(crate) use call_graph::of_call_graphs;
pub(crate) use script::of_scripts;
