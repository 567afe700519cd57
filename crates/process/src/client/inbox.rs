//! Buffered reading from a supervisor's channels. No read blocks for long, so that callers can
//! check their deadline and Ctrl-C in between.

use std::cell::RefCell;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const CHUNK: usize = 64 << 10;

/// A channel, with the bytes that have been read from it but not yet consumed.
pub(super) struct Inbox {
    pub source: File,
    pub pending: Vec<u8>,
    pub closed: bool,
    /// How much of `pending` is known to hold no newline.
    searched: usize,
}

impl Inbox {
    pub fn new(source: impl Into<OwnedFd>) -> Self {
        Self { source: source.into().into(), pending: Vec::new(), closed: false, searched: 0 }
    }

    pub fn take_line(&mut self) -> Option<Vec<u8>> {
        let end = memchr::memchr(b'\n', &self.pending[self.searched..]);
        let Some(end) = end.map(|end| self.searched + end) else {
            self.searched = self.pending.len();
            return None;
        };
        self.searched = 0;
        let rest = self.pending.split_off(end + 1);
        Some(std::mem::replace(&mut self.pending, rest))
    }

    fn read_once(&mut self) {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; CHUNK]));
        BUFFER.with_borrow_mut(|chunk| match self.source.read(chunk) {
            Ok(length @ 1..) => self.pending.extend(&chunk[..length]),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            _ => self.closed = true,
        })
    }
}

/// Waits up to `timeout` for either inbox to become readable, reads once, and returns whether it
/// did. The second is read only when the first has nothing, so that all of a job's output is seen
/// before the message that it has exited.
pub(super) fn receive(inboxes: [&mut Inbox; 2], timeout: Duration) -> bool {
    // A signal that arrives just before `poll` does not interrupt it. Waiting at most 200 ms bounds
    // how long such a Ctrl-C goes unnoticed.
    let timeout = PollTimeout::from(timeout.as_micros().div_ceil(1000).min(200) as u8);
    let mut open: Vec<&mut Inbox> = inboxes.into_iter().filter(|inbox| !inbox.closed).collect();
    let mut watched: Vec<_> =
        open.iter().map(|it| PollFd::new(it.source.as_fd(), PollFlags::POLLIN)).collect();
    let _ = poll(&mut watched, timeout);
    let ready = watched.iter().position(|one| one.any().unwrap_or(true));
    ready.map(|position| open[position].read_once()).is_some()
}
