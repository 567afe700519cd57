//! The supervisor's tracer, which two threads share. The main thread passes it wait statuses, and
//! the watchdog thread opens and closes its regions.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use evidence_observe::{Observer, TraceOptions};

/// How long one call of `settle` waits. It is short because the watchdog thread cannot notice the
/// caller's death meanwhile. The caller asks again.
const SETTLE_LIMIT: Duration = Duration::from_millis(250);

static OBSERVER: Mutex<Option<Observer>> = Mutex::new(None);

pub(super) fn start(options: TraceOptions) {
    *OBSERVER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Observer::new(options));
}

/// Runs `work` on the tracer. None if this supervisor does not trace.
pub(super) fn with_observer<T>(work: impl FnOnce(&mut Observer) -> T) -> Option<T> {
    OBSERVER.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work)
}

pub(super) fn is_watching() -> bool {
    with_observer(|observer| observer.options().watch.is_some()) == Some(true)
}

/// Waits until every traced thread is asleep, and returns whether that happened. A server may keep
/// working after it has replied, and for counts to be repeatable that work must fall on the same
/// side of a region's edge every time.
pub(super) fn settle() -> bool {
    let (start, mut earlier) = (Instant::now(), None);
    while start.elapsed() < SETTLE_LIMIT {
        let now = with_observer(|observer| observer.activity()).flatten();
        if now.is_some() && now == std::mem::replace(&mut earlier, now) {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}
