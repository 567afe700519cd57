//! The `evidence` binary, used as people use it.

mod built_in;
mod engine;
mod files;
mod input;
mod planted;
mod sandbox;
