//! The `evidence` binary, used as people use it.

mod answers;
mod built_in;
mod commands;
mod declarations;
mod engine;
mod examples;
mod faults;
mod files;
mod gating;
mod golden;
mod input;
mod manual;
mod memory;
mod needs;
mod observed;
mod planted;
mod postgres;
mod postgres_server;
mod quoted_output;
mod reports;
mod revisions;
mod rounds;
mod sandbox;
mod upgrade;
mod workers;
