//! The supervisor's observer. The main thread feeds it, and the lifeline's thread opens and closes
//! its regions.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use evidence_observe::{Observer, TraceOptions};

/// A server that never rests is cut off here.
const SETTLE_LIMIT: Duration = Duration::from_secs(2);

static OBSERVER: Mutex<Option<Observer>> = Mutex::new(None);

pub(super) fn start(options: TraceOptions) {
    *OBSERVER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Observer::new(options));
}

/// None when this supervisor observes nothing.
pub(super) fn with<T>(work: impl FnOnce(&mut Observer) -> T) -> Option<T> {
    OBSERVER.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work)
}

/// Waits until every thread sleeps. A server goes on after it has replied, and that work must
/// fall on the same side of a region's edge every time.
pub(super) fn settle() {
    let (start, mut earlier) = (Instant::now(), None);
    while start.elapsed() < SETTLE_LIMIT {
        let now = with(|observer| observer.activity()).flatten();
        if now.is_some() && now == std::mem::replace(&mut earlier, now) {
            return;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
