use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use fearless_simd::{Level, Simd};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Small pieces keep the threads finishing together.
const PIECES_PER_THREAD: usize = 32;

/// The vector instructions and the threads that a vault may use. Neither changes a result.
#[derive(Clone)]
pub struct Hardware {
    pub(crate) level: Level,
    threads: usize,
    /// Below this many bytes of reading, waking a thread costs more than it saves.
    bytes_per_thread: usize,
    helpers: Arc<OnceLock<Option<ThreadPool>>>,
}

impl Default for Hardware {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, Into::into);
        Self { level: Level::new(), threads, bytes_per_thread: 2 << 20, helpers: Arc::default() }
    }
}

impl Hardware {
    /// Every instruction set that this host can run, by name, widest first.
    pub fn every_level() -> Vec<(&'static str, Self)> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let vectors = [
            ("avx512", best.as_avx512().map(Simd::level)),
            ("avx2", best.as_avx2().map(Simd::level)),
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
            ("sse2", best.as_sse2().map(Simd::level)),
        ];
        #[cfg(target_arch = "aarch64")]
        let vectors = [("neon", best.as_neon().map(Simd::level))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let vectors = [("baseline", Some(best.level()))];
        let levels = vectors.into_iter().chain([("portable", Some(Level::fallback()))]);
        levels
            .filter_map(|(name, level)| Some((name, Self { level: level?, ..Self::default() })))
            .collect()
    }

    /// At most this many threads, the caller's included.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), helpers: Arc::default(), ..self }
    }

    /// Uses every thread however small the work is, so that small tests reach the threaded paths.
    pub fn eager(self) -> Self {
        Self { bytes_per_thread: 1, ..self }
    }

    /// Works through `0..items`, which read `bytes` in all, and returns each helper's state.
    /// The caller starts at once on its `own`, and helpers take what is left when they wake.
    pub(crate) fn share<S: Send>(
        &self,
        (items, bytes): (usize, usize),
        own: &mut S,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Range<usize>) + Sync,
    ) -> Vec<S> {
        let Some((pool, threads)) = self.helpers_for(items, bytes) else {
            work(own, 0..items);
            return Vec::new();
        };
        let (next, piece) = (AtomicUsize::new(0), items.div_ceil(threads * PIECES_PER_THREAD));
        let drain = |state: &mut S| {
            while let first = next.fetch_add(piece, Ordering::Relaxed)
                && first < items
            {
                work(state, first..items.min(first + piece));
            }
        };
        let mut helped: Vec<S> = (1..threads).map(|_| start()).collect();
        pool.in_place_scope(|scope| {
            helped.iter_mut().for_each(|state| scope.spawn(|_| drain(state)));
            drain(own);
        });
        helped
    }

    /// Fills `output`, which takes reading `bytes`. `work` receives a part and where it starts.
    pub(crate) fn fill<T: Send>(
        &self,
        output: &mut [T],
        bytes: usize,
        work: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let Some((_, threads)) = self.helpers_for(output.len(), bytes) else {
            return work(0, output);
        };
        let piece = output.len().div_ceil(threads * PIECES_PER_THREAD);
        let parts: Vec<Mutex<&mut [T]>> = output.chunks_mut(piece).map(Mutex::new).collect();
        self.share(
            (parts.len(), bytes),
            &mut (),
            || (),
            |(), range| {
                range.for_each(|at| {
                    work(at * piece, &mut parts[at].lock().expect("each part is taken once"))
                });
            },
        );
    }

    /// The pool and how many threads to use in all; None where one is best.
    fn helpers_for(&self, items: usize, bytes: usize) -> Option<(&ThreadPool, usize)> {
        let threads = Some((bytes / self.bytes_per_thread).min(self.threads).min(items))
            .filter(|it| *it > 1)?;
        let build = || ThreadPoolBuilder::new().num_threads(self.threads - 1).build().ok();
        Some((self.helpers.get_or_init(build).as_ref()?, threads))
    }
}
