use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};

use crate::{Count, Counts};

/// Reports `alloc.count` and `alloc.bytes` for the timed region, over all threads.
/// A reallocation counts as one allocation of its new size.
///
/// ```
/// use evidence_harness::{CountingAllocator, Recorder};
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator = CountingAllocator::system();
///
/// let recorder = Recorder::default();
/// let (_, counts) = recorder.count(|| {
///     recorder.add("the_recorder_itself_is_left_out", 1);
///     std::hint::black_box(vec![0u8; 100])
/// });
/// assert_eq!((counts["alloc.count"].total, counts["alloc.bytes"].total), (1, 100));
/// ```
pub struct CountingAllocator<A = System>(pub A);

impl CountingAllocator {
    pub const fn system() -> Self {
        Self(System)
    }
}

static ON: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

thread_local!(static PAUSED: Cell<bool> = const { Cell::new(false) });

#[inline]
fn note(bytes: usize) {
    if ON.load(Relaxed) && !PAUSED.get() {
        ALLOCATIONS.fetch_add(1, Relaxed);
        BYTES.fetch_add(bytes as u64, Relaxed);
    }
}

// SAFETY: every call goes to the inner allocator unchanged, and `note` never allocates.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size());
        // SAFETY: the caller's contract is the inner allocator's.
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(layout.size());
        // SAFETY: the caller's contract is the inner allocator's.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(size);
        // SAFETY: the caller's contract is the inner allocator's.
        unsafe { self.0.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the inner allocator's.
        unsafe { self.0.dealloc(block, layout) }
    }
}

/// The region's allocations, or no counters when the allocator is not installed.
pub(crate) fn count<T>(region: impl FnOnce() -> T) -> (T, Counts) {
    let take = || [ALLOCATIONS.swap(0, SeqCst), BYTES.swap(0, SeqCst)];
    ON.store(true, SeqCst);
    drop(std::hint::black_box(Box::new(0u8)));
    let installed = take()[0] > 0;
    let output = region();
    ON.store(false, SeqCst);
    let totals = ["alloc.count", "alloc.bytes"].into_iter().zip(take()).filter(|_| installed);
    let counts = totals.map(|(name, total)| (name.into(), Count { total, ..Count::default() }));
    (output, counts.collect())
}

/// Keeps the harness's own bookkeeping out of the counts.
pub(crate) fn uncounted(bookkeeping: impl FnOnce()) {
    let was_paused = PAUSED.replace(true);
    bookkeeping();
    PAUSED.set(was_paused);
}
