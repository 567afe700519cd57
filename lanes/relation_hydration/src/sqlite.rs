use std::path::Path;
use std::rc::Rc;

use foldhash::HashSet;
use itertools::Itertools;
use rusqlite::types::Value;
use rusqlite::vtab::array::{self, Array};
use rusqlite::{Connection, Params, Row, params};

use crate::{Cause, Memory, MemoryId, Relation, RelationKind, Storage};

// A list of keys is bound as one array, so that each statement is prepared only once. CROSS JOIN
// makes the array the outer loop, and so every read an index search.
const ONE_MEMORY: &str = "SELECT * FROM memories WHERE key = ?1 AND rest = ?2";
const MEMORIES: &str = "SELECT memories.* FROM rarray(?1) CROSS JOIN memories ON key = value";
const OUTGOING: &str =
    "SELECT relations.*, FALSE FROM rarray(?1) CROSS JOIN relations ON source = value";
const BOTH_WAYS: &str = "SELECT relations.*, FALSE FROM rarray(?1) CROSS JOIN relations ON source = value \
    UNION ALL SELECT relations.*, TRUE FROM rarray(?1) CROSS JOIN relations ON target = value";

pub struct SqliteStore {
    connection: Connection,
}

impl SqliteStore {
    /// Opens the store at `path`, or creates it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Cause> {
        let connection = Connection::open(path)?;
        array::load_module(&connection)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -262144;",
        )?;
        connection.execute_batch(include_str!("schema.sql"))?;
        Ok(Self { connection })
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Makes all of `writes`, or none of them.
    pub fn transaction(&self, writes: impl FnOnce() -> Result<(), Cause>) -> Result<(), Cause> {
        let transaction = self.connection.unchecked_transaction()?;
        writes()?;
        Ok(transaction.commit()?)
    }

    pub fn add_memory(&self, memory: &Memory) -> Result<(), Cause> {
        let Memory { id, scope, kind, content, tags, created_at, updated_at } = memory;
        let record: Record = (scope, kind, content, tags.clone(), *created_at, *updated_at);
        let (key, rest) = split(*id);
        self.execute(
            "INSERT INTO memories VALUES (?, ?, ?)",
            (key, rest, postcard::to_stdvec(&record)?),
        )
    }

    /// Refuses a repeat of (source, target, kind), a memory joined to itself, and a missing end.
    pub fn add_relation(&self, relation: &Relation) -> Result<(), Cause> {
        let Relation { id, source, target, kind, reason, created_at } = relation;
        let (from, to) = (split(*source), split(*target));
        let values = params![from.0, from.1, to.0, to.1, *kind as u8, id, reason, created_at];
        self.execute("INSERT INTO relations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
    }

    /// Its relations go with it.
    pub fn delete_memory(&self, id: MemoryId) -> Result<(), Cause> {
        self.execute("DELETE FROM memories WHERE key = ? AND rest = ?", split(id))
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<(), Cause> {
        self.connection.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    fn each_row(
        &self,
        sql: &str,
        values: impl Params,
        mut take: impl FnMut(&Row) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()? {
            take(row)?;
        }
        Ok(())
    }
}

impl Storage for SqliteStore {
    fn snapshot<T>(&self, reads: impl FnOnce() -> T) -> Result<T, Cause> {
        /// Ends the snapshot even if a policy panics.
        struct Reading<'a>(&'a SqliteStore);
        impl Drop for Reading<'_> {
            fn drop(&mut self) {
                let _ = self.0.execute("RELEASE snapshot", []);
            }
        }
        self.execute("SAVEPOINT snapshot", [])?;
        let _reading = Reading(self);
        Ok(reads())
    }

    fn memory(&self, id: MemoryId) -> Result<Option<Memory>, Cause> {
        let mut found = None;
        self.each_row(ONE_MEMORY, split(id), |row| memory(id, row).map(|it| found = Some(it)))?;
        Ok(found)
    }

    fn memories(&self, ids: &[MemoryId]) -> Option<Result<Vec<Memory>, Cause>> {
        let (keys, wanted) = keys(ids);
        let mut memories = Vec::with_capacity(ids.len());
        let read = self.each_row(MEMORIES, [keys], |row| {
            let id = id_at(row, 0)?;
            if wanted.contains(&id) {
                memories.push(memory(id, row)?);
            }
            Ok(())
        });
        Some(read.map(|()| memories))
    }

    fn relations(&self, ids: &[MemoryId], include_reverse: bool) -> Result<Vec<Relation>, Cause> {
        let (keys, wanted) = keys(ids);
        let mut relations = Vec::with_capacity(16 * ids.len());
        self.each_row(if include_reverse { BOTH_WAYS } else { OUTGOING }, [keys], |row| {
            // A relation within the page comes up in both directions, and is taken as outgoing.
            let (source, is_incoming) = (id_at(row, 0)?, integer(row, 8)? != 0);
            if wanted.contains(&source) != is_incoming {
                let target = id_at(row, 2)?;
                if !is_incoming || wanted.contains(&target) {
                    relations.push(relation(source, target, row)?);
                }
            }
            Ok(())
        })?;
        Ok(relations)
    }
}

/// Mixes both halves of a UUID into its key, so that even ids made in sequence rarely share one.
const MIXER: i64 = 0x2545_f491_4f6c_dd1d;

fn split(id: MemoryId) -> (i64, i64) {
    let rest = id.0 as i64;
    ((id.0 >> 64) as i64 ^ rest.wrapping_mul(MIXER), rest)
}

#[inline(always)]
fn id_at(row: &Row, column: usize) -> Result<MemoryId, Cause> {
    let (key, rest) = (integer(row, column)?, integer(row, column + 1)?);
    Ok(MemoryId(((key ^ rest.wrapping_mul(MIXER)) as u128) << 64 | u128::from(rest as u64)))
}

/// The keys to search for, in index order, and the ids that tell apart rows which share a key.
fn keys(ids: &[MemoryId]) -> (Array, HashSet<MemoryId>) {
    let keys = ids.iter().map(|id| split(*id).0).sorted_unstable().dedup();
    (Rc::new(keys.map(Value::Integer).collect()), ids.iter().copied().collect())
}

#[inline(always)]
fn integer(row: &Row, column: usize) -> Result<i64, Cause> {
    Ok(row.get_ref(column)?.as_i64()?)
}

/// A memory's scope, kind, content, tags and two times, as the column `record` holds them.
type Record<'a> = (&'a str, &'a str, &'a str, Vec<String>, i64, i64);

fn memory(id: MemoryId, row: &Row) -> Result<Memory, Cause> {
    let record: Record = postcard::from_bytes(row.get_ref(2)?.as_blob()?)?;
    let (scope, kind, content, tags, created_at, updated_at) = record;
    Ok(Memory {
        id,
        scope: scope.into(),
        kind: kind.into(),
        content: content.into(),
        tags,
        created_at,
        updated_at,
    })
}

fn relation(source: MemoryId, target: MemoryId, row: &Row) -> Result<Relation, Cause> {
    let kind = RelationKind::ALL.get(integer(row, 4)? as usize);
    Ok(Relation {
        source,
        target,
        kind: *kind.ok_or("a relation has an unknown kind")?,
        id: row.get(5)?,
        reason: row.get_ref(6)?.as_str_or_null()?.map(Into::into),
        created_at: integer(row, 7)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_share_a_key_stay_apart() {
        let id = |high: i64, low: i64| MemoryId((high as u128) << 64 | low as u128);
        let (a, twin, other) = (id(0, 0), id(MIXER, 1), id(7, 7));
        assert_eq!(split(a).0, split(twin).0);
        let store = SqliteStore::open(":memory:").unwrap();
        for id in [a, twin, other] {
            store.add_memory(&Memory { id, ..Memory::default() }).unwrap();
        }
        for (name, source, target) in
            [("out", twin, other), ("in", other, twin), ("between", twin, a)]
        {
            let (kind, reason) = (RelationKind::RelatedTo, None);
            store
                .add_relation(&Relation {
                    id: name.into(),
                    source,
                    target,
                    kind,
                    reason,
                    created_at: 0,
                })
                .unwrap();
        }
        assert_eq!(store.memories(&[a]).unwrap().unwrap().len(), 1);
        assert_eq!(store.relations(&[a], true).unwrap().len(), 1);
        assert_eq!(store.relations(&[a, twin], true).unwrap().len(), 3);
    }
}
