//! Keeps the last lines that jobs print outside the data channel, to show in error messages.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const KEPT_BYTES: usize = 4096;
const SHOWN_LINES: usize = 20;
/// The most that a pipe holds. Reading this much gets everything that was waiting, and still ends
/// if a job never stops writing.
const PIPE_BYTES: usize = 1 << 20;

/// A thread drains the pipe until it closes, so that a job never blocks on a full pipe.
pub(super) struct OutputTail(Arc<TailBuffer>);

struct TailBuffer {
    pipe: PipeReader,
    kept: Mutex<VecDeque<u8>>,
}

impl OutputTail {
    pub fn of(pipe: PipeReader) -> io::Result<Self> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let shared = Arc::new(TailBuffer { pipe, kept: Mutex::default() });
        let tail = Self(shared.clone());
        std::thread::Builder::new().spawn(move || {
            let mut watched = [PollFd::new(shared.pipe.as_fd(), PollFlags::POLLIN)];
            while !shared.drain().1 {
                let _ = poll(&mut watched, PollTimeout::NONE);
            }
        })?;
        Ok(tail)
    }

    pub fn clear(&self) {
        self.0.drain().0.clear();
    }

    /// The last lines.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(self.0.drain().0.make_contiguous()).into_owned();
        let lines: Vec<&str> = text.trim_end().lines().collect();
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
    }
}

impl TailBuffer {
    /// Reads everything that is waiting. Returns the kept bytes, and whether the pipe has closed.
    fn drain(&self) -> (MutexGuard<'_, VecDeque<u8>>, bool) {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut chunk = [0; 4 * KEPT_BYTES];
        for _ in 0..PIPE_BYTES / chunk.len() {
            let length = match (&self.pipe).read(&mut chunk) {
                Ok(length @ 1..) => length,
                other => return (kept, other.is_ok()),
            };
            kept.extend(&chunk[length.saturating_sub(KEPT_BYTES)..length]);
            let excess = kept.len().saturating_sub(KEPT_BYTES);
            kept.drain(..excess);
        }
        (kept, false)
    }
}
