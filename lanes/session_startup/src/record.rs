use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The marker of a session that is, or was, active.
    Unverified,
    Pending,
    Failed,
    /// The tool cannot handle the file, or we cannot handle the tool.
    Incompatible,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Verified zlib compression that meets the ratio and saves allocated blocks.
    Compressed,
    /// Uncompressed, and not worth compressing.
    NotBeneficial,
}

/// Changes whenever the file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
    /// Device and inode, at a fixed width so that an inventory's size is the same on every disk.
    #[serde(with = "hex")]
    pub file_id: [u8; 16],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub state: State,
    /// What was verified about the file while it had `fingerprint`.
    pub outcome: Option<Outcome>,
    pub error: Option<String>,
    /// Absent until the file has been looked at.
    pub fingerprint: Option<Fingerprint>,
    pub logical_bytes: u64,
    pub allocated_bytes: u64,
    pub tool_version: Option<CompactString>,
    pub first_seen_at: Timestamp,
    pub checked_at: Timestamp,
}

impl Record {
    pub fn new(state: State, now: Timestamp) -> Self {
        Self {
            state,
            outcome: None,
            error: None,
            fingerprint: None,
            logical_bytes: 0,
            allocated_bytes: 0,
            tool_version: None,
            first_seen_at: now,
            checked_at: now,
        }
    }

    /// A record that only says it is completed does not count.
    pub fn is_completed(&self) -> bool {
        self.state == State::Completed && self.is_verified()
    }

    /// Whether its outcome can be believed for as long as the fingerprint matches.
    pub(crate) fn is_verified(&self) -> bool {
        self.error.is_none() && self.outcome.is_some() && self.fingerprint.is_some()
    }
}
