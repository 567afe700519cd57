use serde::{Deserialize, Serialize};

/// A family of file system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Open,
    Stat,
    List,
    Read,
    Write,
    Sync,
    Rename,
    Remove,
}
