use crate::{Cause, Memory, MemoryId, Relation};

/// The most ids that one call of [`Storage::memories`] receives.
pub const MAX_ID_BATCH: usize = 500;

/// What the service needs from a store. A store knows nothing of authorisation, order or limits.
pub trait Storage {
    /// Runs `reads` against one state of the store.
    fn snapshot<T>(&self, reads: impl FnOnce() -> T) -> Result<T, Cause>;

    fn memory(&self, id: MemoryId) -> Result<Option<Memory>, Cause>;

    /// Those of the distinct `ids` that exist, in any order. A store that cannot read many ids at
    /// once leaves this as it is, and is asked one by one.
    fn memories(&self, _ids: &[MemoryId]) -> Option<Result<Vec<Memory>, Cause>> {
        None
    }

    /// Each relation that starts at one of the distinct `ids`, or with `include_reverse` ends at
    /// one, once and in any order.
    fn relations(&self, ids: &[MemoryId], include_reverse: bool) -> Result<Vec<Relation>, Cause>;
}

/// A store without the optional method.
pub struct WithoutIdBatches<S>(pub S);

impl<S: Storage> Storage for WithoutIdBatches<S> {
    fn snapshot<T>(&self, reads: impl FnOnce() -> T) -> Result<T, Cause> {
        self.0.snapshot(reads)
    }

    fn memory(&self, id: MemoryId) -> Result<Option<Memory>, Cause> {
        self.0.memory(id)
    }

    fn relations(&self, ids: &[MemoryId], include_reverse: bool) -> Result<Vec<Relation>, Cause> {
        self.0.relations(ids, include_reverse)
    }
}

impl<S: Storage> Storage for &S {
    fn snapshot<T>(&self, reads: impl FnOnce() -> T) -> Result<T, Cause> {
        S::snapshot(self, reads)
    }

    fn memory(&self, id: MemoryId) -> Result<Option<Memory>, Cause> {
        S::memory(self, id)
    }

    fn memories(&self, ids: &[MemoryId]) -> Option<Result<Vec<Memory>, Cause>> {
        S::memories(self, ids)
    }

    fn relations(&self, ids: &[MemoryId], include_reverse: bool) -> Result<Vec<Relation>, Cause> {
        S::relations(self, ids, include_reverse)
    }
}
