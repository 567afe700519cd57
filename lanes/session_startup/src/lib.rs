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
mod settings;
pub mod zlib;

pub use extension::{Claim, Config, Extension};
pub use inventory::{Inventory, Layout, Records};
pub use record::{Fingerprint, Outcome, Record, State};
pub use settings::{LEVEL, RATIO, TOOL_VERSION};
