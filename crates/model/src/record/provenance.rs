use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const DEFAULT_SEED: u64 = 1;

/// Where and when a result was measured. It holds no user name, home path or environment value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    pub host: Host,
    pub toolchain: Toolchain,
    /// Absent outside a git repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// RFC 3339, in UTC.
    pub date: String,
    pub seed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    /// A hash that tells machines apart without naming them.
    pub id: String,
    pub cpu: String,
    pub cores: usize,
    pub memory_bytes: u64,
    pub os: String,
    pub arch: String,
}

impl Host {
    pub fn describe(&self) -> String {
        format!(
            "{}, {}, {} {}",
            self.cpu,
            crate::words::plural(self.cores, "core"),
            self.os,
            self.arch
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Toolchain {
    pub evidence: String,
    /// The compiler and profile that built `evidence` and its built-in lanes.
    pub rustc: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub hash: String,
    /// Files outside results/ differed from the commit.
    pub dirty: bool,
}

impl Commit {
    pub fn describe(&self) -> String {
        let short: String = self.hash.chars().take(8).collect();
        if self.dirty { format!("{short} with uncommitted changes") } else { short }
    }
}
