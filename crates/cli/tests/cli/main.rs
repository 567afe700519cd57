//! The `evidence` binary, used as people use it.

mod built_in;
mod commands;
mod engine;
mod examples;
mod files;
mod gating;
mod input;
mod needs;
mod planted;
mod reports;
mod sandbox;
mod workers;
