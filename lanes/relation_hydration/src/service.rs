//! Hydration's rules. Nothing is kept from one call to the next.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;

use crate::{Access, Cause, MAX_ID_BATCH, Memory, MemoryId, Policy, Relation, Storage};

pub const MAX_PAGE: usize = 200;
pub const MAX_LIMIT: usize = 200;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Also return the relations that end at a memory, as they are stored.
    pub include_reverse: bool,
    /// The most relations for each memory, from 1 to [`MAX_LIMIT`].
    pub limit: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { include_reverse: true, limit: 50 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hydrated {
    pub memory: Memory,
    /// In [`Relation::display_order`].
    pub relations: Vec<Relation>,
}

#[derive(Debug, thiserror::Error)]
pub enum HydrationError {
    #[error("a page holds at most {MAX_PAGE} distinct ids; split it")]
    PageTooLarge,
    #[error("the limit is {0}, but must be from 1 to {MAX_LIMIT}")]
    Limit(usize),
    #[error("the memory {0} does not exist")]
    Missing(MemoryId),
    #[error("the memory {0} may not be read")]
    Forbidden(MemoryId),
    #[error("the policy failed: {0}")]
    Policy(Cause),
    #[error("the store failed: {0}")]
    Storage(#[from] Cause),
}

type Outcome<T> = Result<T, HydrationError>;

pub struct Service<S, P> {
    pub storage: S,
    pub policy: P,
}

/// A memory that some relation of the page touches. Those of the page come first, in its order.
struct End {
    id: MemoryId,
    is_touched: bool,
    is_visible: bool,
}

impl<S: Storage, P: Policy> Service<S, P> {
    /// The page's memories in its order, without repeats, in a constant number of queries.
    pub fn hydrate(&self, page: &[MemoryId], options: Options) -> Outcome<Vec<Hydrated>> {
        self.in_snapshot(page, options, |ids| self.in_batches(ids, options))
    }

    /// The same answer with queries for each memory and each relation: the N+1 that
    /// [`Self::hydrate`] replaces.
    pub fn hydrate_per_memory(
        &self,
        page: &[MemoryId],
        options: Options,
    ) -> Outcome<Vec<Hydrated>> {
        self.in_snapshot(page, options, |ids| {
            let primaries: Vec<Memory> =
                ids.iter().map(|&id| self.primary(id, self.storage.memory(id)?)).try_collect()?;
            primaries.into_iter().map(|memory| self.on_its_own(memory, options)).collect()
        })
    }

    fn in_snapshot(
        &self,
        page: &[MemoryId],
        options: Options,
        reads: impl FnOnce(&[MemoryId]) -> Outcome<Vec<Hydrated>>,
    ) -> Outcome<Vec<Hydrated>> {
        if !(1..=MAX_LIMIT).contains(&options.limit) {
            return Err(HydrationError::Limit(options.limit));
        }
        let mut seen =
            foldhash::HashSet::with_capacity_and_hasher(MAX_PAGE + 1, Default::default());
        let ids =
            page.iter().copied().filter(|id| seen.insert(*id)).take(MAX_PAGE + 1).collect_vec();
        match ids.len() {
            0 => Ok(Vec::new()),
            1..=MAX_PAGE => self.storage.snapshot(|| reads(&ids))?,
            _ => Err(HydrationError::PageTooLarge),
        }
    }

    fn on_its_own(&self, memory: Memory, options: Options) -> Outcome<Hydrated> {
        let mut relations = Vec::new();
        for relation in self.storage.relations(&[memory.id], options.include_reverse)? {
            let is_visible =
                |id| self.storage.memory(id)?.map_or(Ok(false), |end| self.allows(&end));
            if is_visible(relation.source)? & is_visible(relation.target)? {
                relations.push(relation);
            }
        }
        relations.sort_unstable_by(Relation::display_order);
        relations.truncate(options.limit);
        Ok(Hydrated { memory, relations })
    }

    fn in_batches(&self, ids: &[MemoryId], options: Options) -> Outcome<Vec<Hydrated>> {
        let mut places = HashMap::with_capacity(2 * ids.len());
        places.extend(ids.iter().copied().zip(0..));
        let mut found: Vec<Option<Memory>> = vec![None; ids.len()];
        for memory in self.read_all(ids)? {
            let place: usize = places[&memory.id];
            found[place] = Some(memory);
        }
        let primaries: Vec<Memory> =
            ids.iter().zip(found).map(|(&id, it)| self.primary(id, it)).try_collect()?;

        let relations = self.storage.relations(ids, options.include_reverse)?;
        let mut ends =
            ids.iter().map(|&id| End { id, is_touched: false, is_visible: false }).collect_vec();
        let mut touch = |id| {
            let place = *places.entry(id).or_insert(ends.len());
            if place == ends.len() {
                ends.push(End { id, is_touched: false, is_visible: false });
            }
            ends[place].is_touched = true;
            place
        };
        let links = relations.iter().map(|it| [touch(it.source), touch(it.target)]).collect_vec();
        let touched = ends.iter().filter(|end| end.is_touched).map(|end| end.id).collect_vec();
        for memory in self.read_all(&touched)? {
            ends[places[&memory.id]].is_visible = self.allows(&memory)?;
        }

        let typical = 2 * relations.len() / ids.len();
        let mut lists: Vec<Vec<&Relation>> =
            ids.iter().map(|_| Vec::with_capacity(typical)).collect();
        for (relation, link) in relations
            .iter()
            .zip(links)
            .filter(|(_, link)| link.iter().all(|&it| ends[it].is_visible))
        {
            let owners = &link[..if options.include_reverse { 2 } else { 1 }];
            owners
                .iter()
                .filter(|&&owner| owner < ids.len())
                .for_each(|&owner| lists[owner].push(relation));
        }
        let hydrated = primaries.into_iter().zip(lists).map(|(memory, mut list)| {
            // Sorting on the time alone is much cheaper, and leaves only ties to put right.
            list.sort_unstable_by_key(|relation| Reverse(relation.created_at));
            for tied in list.chunk_by_mut(|a, b| a.created_at == b.created_at) {
                tied.sort_unstable_by(|a, b| a.display_order(b));
            }
            Hydrated { memory, relations: list.into_iter().take(options.limit).cloned().collect() }
        });
        Ok(hydrated.collect())
    }

    fn read_all(&self, ids: &[MemoryId]) -> Result<Vec<Memory>, Cause> {
        let batches = ids.chunks(MAX_ID_BATCH).map(|batch| {
            let one_by_one =
                || batch.iter().filter_map(|&id| self.storage.memory(id).transpose()).collect();
            self.storage.memories(batch).unwrap_or_else(one_by_one)
        });
        batches.process_results(|batches| batches.concat())
    }

    fn primary(&self, id: MemoryId, found: Option<Memory>) -> Outcome<Memory> {
        let memory = found.ok_or(HydrationError::Missing(id))?;
        if self.allows(&memory)? { Ok(memory) } else { Err(HydrationError::Forbidden(id)) }
    }

    fn allows(&self, memory: &Memory) -> Outcome<bool> {
        Ok(self.policy.judge(memory).map_err(HydrationError::Policy)? == Access::Allowed)
    }
}
