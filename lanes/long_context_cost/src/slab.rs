use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::Footprint;

const HUGE_PAGE: usize = 2 << 20;
/// From this size on, rounding up to a huge page is worth the memory.
const WORTH_HUGE_PAGES: usize = 256 << 10;

/// A growing array on huge pages, with which a long scan misses the TLB far less and fills the
/// caches evenly. New items are zero.
pub(crate) struct Slab<T> {
    map: Option<MmapMut>,
    /// The bytes of `map` that can hold items.
    room: std::ops::Range<usize>,
    len: usize,
    copied: usize,
    item: PhantomData<T>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { map: None, room: 0..0, len: 0, copied: 0, item: PhantomData }
    }
}

impl<T: Pod> Slab<T> {
    /// Makes room for `total` items. Room at least doubles, so growing is amortised O(1).
    pub fn reserve(&mut self, total: usize) {
        let needed = total * size_of::<T>();
        if needed <= self.room.len() {
            return;
        }
        let bytes = needed.max(2 * self.room.len());
        let page = if bytes >= WORTH_HUGE_PAGES { HUGE_PAGE } else { 4096 };
        let bytes = bytes.next_multiple_of(page);
        let mut map = MmapMut::map_anon(bytes + page).expect("memory for the vault");
        let start = map.as_ptr().align_offset(page);
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, start, bytes);
        let old: &[u8] = bytemuck::cast_slice(self);
        map[start..start + old.len()].copy_from_slice(old);
        self.copied += old.len();
        (self.map, self.room) = (Some(map), start..start + bytes);
    }

    pub fn push(&mut self, item: T) {
        let last = self.len;
        self.grow_to(last + 1);
        self[last] = item;
    }

    pub fn footprint(&self) -> Footprint {
        Footprint { held: (self.len * size_of::<T>()) as u64, copied: self.copied as u64 }
    }

    /// Grows to `total` items, if there are fewer.
    pub fn grow_to(&mut self, total: usize) {
        self.reserve(total);
        self.len = self.len.max(total);
    }
}

impl<T: Pod> Deref for Slab<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes = self.room.start..self.room.start + self.len * size_of::<T>();
        self.map.as_ref().map_or(&[], |map| bytemuck::cast_slice(&map[bytes]))
    }
}

impl<T: Pod> DerefMut for Slab<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes = self.room.start..self.room.start + self.len * size_of::<T>();
        self.map.as_mut().map_or(&mut [], |map| bytemuck::cast_slice_mut(&mut map[bytes]))
    }
}
