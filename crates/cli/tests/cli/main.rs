//! The `evidence` binary, used as people use it.

mod built_in;
mod engine;
mod files;
mod gating;
mod input;
mod planted;
mod reports;
mod sandbox;
