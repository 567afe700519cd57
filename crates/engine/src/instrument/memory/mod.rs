//! The most memory that a cell's processes hold at once.
//!
//! The kernel keeps an exact peak for each single process, but none for a group of them. So during
//! the counting pass a thread samples the whole tree below the supervisor.

mod tree;

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use evidence_process::Step;

use super::interface::Supervisors;

/// Filling even 10 MB takes longer than this, so a peak that matters spans several samples.
const BETWEEN_SAMPLES: Duration = Duration::from_millis(2);

/// Samples until it is finished or dropped.
pub(crate) struct MemorySampler {
    supervisor: u32,
    stop: Sender<()>,
    thread: JoinHandle<u64>,
}

impl MemorySampler {
    pub fn start(supervisors: &Supervisors, of_service: bool) -> Step<Self> {
        let service = supervisors.service.as_deref().filter(|_| of_service);
        let supervisor = service.unwrap_or(supervisors.subject).pid()?;
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let (mut peak, mut pause) = (0, BETWEEN_SAMPLES);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                peak = tree::held_together(supervisor, peak).unwrap_or(0).max(peak);
                // Reading a large process takes long and holds up its allocations, so sampling is
                // kept to a third of the time.
                pause = BETWEEN_SAMPLES.max(2 * began.elapsed());
            }
            peak
        })?;
        Ok(Self { supervisor, stop, thread })
    }

    /// The peak in bytes. Call it while the processes are still alive. None if none was seen, as on
    /// a system without /proc.
    pub fn finish(self) -> Option<u64> {
        drop(self.stop);
        let sampled = self.thread.join().unwrap_or(0);
        let last = tree::held_together(self.supervisor, sampled).unwrap_or(0);
        Some(sampled.max(last).max(tree::largest_own_peak(self.supervisor)))
            .filter(|peak| *peak > 0)
    }
}
