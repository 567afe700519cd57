use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use fearless_simd::{Level, Simd};
use rayon::{ThreadPool, ThreadPoolBuilder};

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

    /// Works through `0..items`, which read `bytes` in all, and returns each thread's state.
    /// The caller starts at once, and helpers take what is left when they wake.
    pub(crate) fn share<S: Send>(
        &self,
        (items, bytes): (usize, usize),
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Range<usize>) + Sync,
    ) -> (S, Vec<S>) {
        let threads = (bytes / self.bytes_per_thread).min(self.threads).min(items);
        let build = || ThreadPoolBuilder::new().num_threads(self.threads - 1).build().ok();
        let mut own = start();
        let Some(pool) = (threads > 1).then(|| self.helpers.get_or_init(build).as_ref()).flatten()
        else {
            work(&mut own, 0..items);
            return (own, Vec::new());
        };
        let (next, piece) = (AtomicUsize::new(0), items.div_ceil(threads * 32));
        let drain = |state: &mut S| {
            while let first = next.fetch_add(piece, Ordering::Relaxed)
                && first < items
            {
                work(state, first..items.min(first + piece));
            }
        };
        let helped = Mutex::new(Vec::new());
        pool.in_place_scope(|scope| {
            for _ in 1..threads {
                scope.spawn(|_| {
                    let mut state = start();
                    drain(&mut state);
                    helped.lock().expect("no helper panics while it pushes").push(state);
                });
            }
            drain(&mut own);
        });
        (own, helped.into_inner().expect("no helper panics while it pushes"))
    }
}
