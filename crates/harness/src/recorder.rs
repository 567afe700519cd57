use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::{Counts, allocator};

/// Collects counters and stage times. Clones share their state, and any thread may count.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Shared>);

#[derive(Default)]
struct Shared {
    counting: AtomicBool,
    staged: AtomicBool,
    declared: Mutex<Counts>,
    counts: Mutex<Counts>,
    stages: Mutex<Stages>,
}

#[derive(Default)]
struct Stages {
    spent_ns: Vec<(&'static str, u64)>,
    open: Option<(&'static str, Instant)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// True inside a counted region. While timing, counting costs only this check.
    #[inline]
    pub fn is_counting(&self) -> bool {
        self.0.counting.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn add(&self, counter: &str, amount: u64) {
        if self.is_counting() {
            self.record(counter, None, amount);
        }
    }

    /// Counts under a label, such as a statement or a path, which a failed gate then shows.
    #[inline]
    pub fn add_labelled(&self, counter: &str, label: &str, amount: u64) {
        if self.is_counting() {
            self.record(counter, Some(label), amount);
        }
    }

    /// Makes a counter read zero, not absent, in a region that never adds to it.
    pub fn declare(&self, counter: &str) {
        lock(&self.0.declared).entry(counter.into()).or_default();
    }

    /// Times a named part of the region, on the region's own thread. An inner stage's time is
    /// not charged to the outer one, so the stages never add up to more than the region.
    pub fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        if self.is_counting() {
            return work();
        }
        self.0.staged.store(true, Ordering::Relaxed);
        let outer = lock(&self.0.stages).switch_to(Some(name));
        let output = work();
        lock(&self.0.stages).switch_to(outer);
        output
    }

    /// Runs `region` with counters on and returns what it counted.
    pub fn count<T>(&self, region: impl FnOnce() -> T) -> (T, Counts) {
        *lock(&self.0.counts) = lock(&self.0.declared).clone();
        self.0.counting.store(true, Ordering::SeqCst);
        let (output, allocations) = allocator::count(region);
        self.0.counting.store(false, Ordering::SeqCst);
        let mut counts = std::mem::take(&mut *lock(&self.0.counts));
        counts.extend(allocations);
        (output, counts)
    }

    pub(crate) fn take_stages(&self) -> Vec<(&'static str, u64)> {
        if !self.0.staged.load(Ordering::Relaxed) {
            return Vec::new();
        }
        lock(&self.0.stages).spent_ns.drain(..).collect()
    }

    fn record(&self, counter: &str, label: Option<&str>, amount: u64) {
        allocator::uncounted(|| {
            lock(&self.0.counts).entry(counter.into()).or_default().add(label, amount);
        });
    }
}

impl Stages {
    /// Charges the open stage, opens `next`, and returns the one that was open.
    fn switch_to(&mut self, next: Option<&'static str>) -> Option<&'static str> {
        let now = Instant::now();
        let (name, since) = std::mem::replace(&mut self.open, next.map(|name| (name, now)))?;
        let spent = (now - since).as_nanos() as u64;
        match self.spent_ns.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += spent,
            None => self.spent_ns.push((name, spent)),
        }
        Some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Count;
    use std::time::Duration;

    #[test]
    fn counts_only_inside_a_region_and_declared_counters_read_zero() {
        let recorder = Recorder::default();
        recorder.declare("idle");
        recorder.add("rows", 100);
        let ((), counts) = recorder.count(|| {
            recorder.add("rows", 2);
            recorder.add_labelled("rows", "b", 3);
        });
        assert_eq!(counts["idle"].total, 0);
        assert_eq!(counts["rows"], Count { total: 5, labels: [("b".into(), 3)].into() });
    }

    #[test]
    fn nested_stages_add_up_to_no_more_than_the_region() {
        let recorder = Recorder::default();
        let start = Instant::now();
        recorder.stage("outer", || {
            recorder.stage("inner", || std::thread::sleep(Duration::from_millis(5)));
        });
        let whole = start.elapsed().as_nanos() as u64;
        let stages = recorder.take_stages();
        assert_eq!((stages[0].0, stages[1].0), ("outer", "inner"));
        assert!(stages[1].1 >= 5_000_000 && stages[0].1 + stages[1].1 <= whole);
    }
}
