//! A coding agent's extension that compresses finished session files with an outside tool and
//! tracks them in a JSON inventory.
//!
//! [`Extension`] is the lifecycle. It reaches the world only through the ports in [`ports`].
//!
//! # The trust contract
//!
//! An ordinary start-up believes the inventory. An outside edit to a completed file goes
//! unnoticed, and a new file that no start-up activated waits for the weekly maintenance.

pub mod applesauce;
pub mod disk;
mod extension;
mod inventory;
pub mod lane;
mod maintenance;
pub mod ports;
mod processing;
mod record;
pub mod zlib;

pub use extension::{Claim, Config, Extension};
pub use inventory::{Inventory, Layout, Records};
pub use record::{Fingerprint, Outcome, Record, State};

/// A compressed file may be at most this share of its size.
pub const RATIO: f64 = 0.95;
pub const LEVEL: u32 = 5;
/// The one version whose arguments and output the adapter knows.
pub const TOOL_VERSION: &str = "applesauce-cli 0.5.28";
