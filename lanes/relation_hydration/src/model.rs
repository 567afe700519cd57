use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use compact_str::CompactString;
use uuid::Uuid;

/// Written as `mem_` and a UUID, and held as the UUID's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemoryId(pub u128);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a memory id; write `mem_` and a UUID")]
pub struct NotAMemoryId(String);

impl FromStr for MemoryId {
    type Err = NotAMemoryId;

    fn from_str(text: &str) -> Result<Self, NotAMemoryId> {
        let uuid = text.strip_prefix("mem_").and_then(|uuid| Uuid::try_parse(uuid).ok());
        uuid.map(|uuid| Self(uuid.as_u128())).ok_or_else(|| NotAMemoryId(text.into()))
    }
}

impl fmt::Display for MemoryId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "mem_{}", Uuid::from_u128(self.0))
    }
}

/// Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub id: MemoryId,
    pub scope: CompactString,
    pub kind: CompactString,
    pub content: String,
    pub tags: Vec<String>,
    pub created_at: i64,
    pub updated_at: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    /// Shared, because a relation within a page is returned under both its ends.
    pub id: Arc<str>,
    pub source: MemoryId,
    pub target: MemoryId,
    pub kind: RelationKind,
    pub reason: Option<String>,
    pub created_at: i64,
}

impl Relation {
    /// Newest first, then by id descending, bytewise.
    pub fn display_order(&self, other: &Self) -> Ordering {
        other.created_at.cmp(&self.created_at).then_with(|| other.id.cmp(&self.id))
    }
}

/// The numbers are stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelationKind {
    Supersedes = 0,
    ConflictsWith = 1,
    DuplicateOf = 2,
    RelatedTo = 3,
}

impl RelationKind {
    pub const ALL: [Self; 4] =
        [Self::Supersedes, Self::ConflictsWith, Self::DuplicateOf, Self::RelatedTo];
}
