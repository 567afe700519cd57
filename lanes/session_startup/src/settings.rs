//! The fixed settings of compression.

/// A compressed file may be at most this share of its size.
pub const RATIO: f64 = 0.95;
pub const LEVEL: u32 = 5;
/// The one version whose arguments and output the adapter knows.
pub const TOOL_VERSION: &str = "applesauce-cli 0.5.28";
