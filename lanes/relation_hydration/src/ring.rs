//! The lane's seeded store: a ring in which each memory points to the next few.

use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Cause, Memory, MemoryId, Relation, RelationKind, SqliteStore};

/// 2026-01-01, in milliseconds.
const EPOCH: i64 = 1_767_225_600_000;

#[derive(Clone, Copy)]
pub struct Ring {
    pub memories: usize,
    /// How many of the next memories each one points to.
    pub degree: usize,
    pub seed: u64,
}

impl Ring {
    fn uuids(self, stream: u64) -> impl Iterator<Item = uuid::Uuid> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(stream);
        std::iter::repeat_with(move || {
            uuid::Builder::from_random_bytes(random.random()).into_uuid()
        })
    }

    pub fn ids(self) -> impl Iterator<Item = MemoryId> {
        self.uuids(0).take(self.memories).map(|uuid| MemoryId(uuid.as_u128()))
    }

    /// Three in a row share a creation time, so the order often rests on their ids.
    pub fn relations(self) -> impl Iterator<Item = Relation> {
        let ids: Vec<MemoryId> = self.ids().collect();
        (0..self.memories * self.degree).zip(self.uuids(1)).map(move |(number, uuid)| {
            let (from, step) = (number / self.degree, number % self.degree + 1);
            Relation {
                id: format!("rel_{uuid}").into(),
                source: ids[from],
                target: ids[(from + step) % self.memories],
                kind: RelationKind::RelatedTo,
                reason: None,
                created_at: EPOCH + (number as i64 + 1) / 3,
            }
        })
    }

    pub fn write(self, path: &Path) -> Result<(), Cause> {
        let store = SqliteStore::open(path)?;
        store.transaction(|| {
            for (number, id) in self.ids().enumerate() {
                store.add_memory(&Memory {
                    id,
                    scope: "project:a".into(),
                    kind: "note".into(),
                    content: format!("Synthetic note {number}."),
                    tags: Vec::new(),
                    created_at: EPOCH,
                    updated_at: EPOCH,
                })?;
            }
            self.relations().try_for_each(|relation| store.add_relation(&relation))
        })
    }
}
