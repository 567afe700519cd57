//! A time limit that Ctrl-C also ends.

use std::time::{Duration, Instant};

use evidence_model::words;

use crate::fault::{Fault, Step};
use crate::interrupt;

#[derive(Clone, Copy)]
pub struct Deadline {
    start: Instant,
    limit: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self { start: Instant::now(), limit }
    }

    /// The time that is left. Fails once the limit has passed, or after Ctrl-C.
    pub fn check(self) -> Step<Duration> {
        if interrupt::requested() {
            return Err(Fault::Interrupted);
        }
        self.limit.checked_sub(self.start.elapsed()).ok_or_else(|| {
            let limit = words::time(self.limit.as_nanos() as f64);
            Fault::TimedOut(format!("timed out after {limit}; if it needs longer, raise `timeout`"))
        })
    }
}
