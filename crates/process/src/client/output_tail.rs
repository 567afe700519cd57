//! The end of all that a supervisor's jobs print besides their answers.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const BYTES: usize = 4096;
const LINES: usize = 20;
/// No pipe holds more, so this much reading takes all that was there, even from a flood.
const PIPE_BYTES: usize = 1 << 20;

/// A thread drains the pipe until it closes, so that no job ever blocks on it.
pub(super) struct Tail(Arc<Shared>);

struct Shared {
    pipe: PipeReader,
    kept: Mutex<VecDeque<u8>>,
}

impl Tail {
    pub fn of(pipe: PipeReader) -> io::Result<Self> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let shared = Arc::new(Shared { pipe, kept: Mutex::default() });
        let tail = Self(shared.clone());
        std::thread::Builder::new().spawn(move || {
            let mut watched = [PollFd::new(shared.pipe.as_fd(), PollFlags::POLLIN)];
            while !shared.catch_up().1 {
                let _ = poll(&mut watched, PollTimeout::NONE);
            }
        })?;
        Ok(tail)
    }

    pub fn clear(&self) {
        self.0.catch_up().0.clear();
    }

    /// The last lines.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(self.0.catch_up().0.make_contiguous()).into_owned();
        let lines: Vec<&str> = text.trim_end().lines().collect();
        lines[lines.len().saturating_sub(LINES)..].join("\n")
    }
}

impl Shared {
    /// What is kept after reading all that waits, and whether the pipe has closed.
    fn catch_up(&self) -> (MutexGuard<'_, VecDeque<u8>>, bool) {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut chunk = [0; 4 * BYTES];
        for _ in 0..PIPE_BYTES / chunk.len() {
            let length = match (&self.pipe).read(&mut chunk) {
                Ok(length @ 1..) => length,
                other => return (kept, other.is_ok()),
            };
            kept.extend(&chunk[length.saturating_sub(BYTES)..length]);
            let excess = kept.len().saturating_sub(BYTES);
            kept.drain(..excess);
        }
        (kept, false)
    }
}
