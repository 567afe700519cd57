//! Passes a file descriptor to a supervisor or the guardian, as `SCM_RIGHTS` data on its control socket.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::Serialize;

/// Sends `message` as one line, with `channel` attached.
pub fn send(control: &UnixStream, message: &impl Serialize, channel: OwnedFd) -> io::Result<()> {
    let mut line = Vec::new();
    evidence_harness::protocol::send(&mut line, message)?;
    let (socket, numbers) = (control.as_raw_fd(), [channel.as_raw_fd()]);
    let rights = [ControlMessage::ScmRights(&numbers)];
    let sent = sendmsg::<()>(socket, &[IoSlice::new(&line)], &rights, MsgFlags::empty(), None)?;
    { control }.write_all(&line[sent..])
}

/// Reads the control socket, which is stdin, and keeps any descriptor that arrives with the bytes.
/// A plain `read` would discard it.
#[derive(Default)]
pub struct ControlReader {
    pub channel: Option<OwnedFd>,
}

impl Read for ControlReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut text, mut room) = ([IoSliceMut::new(buffer)], nix::cmsg_space!(RawFd));
        let received =
            recvmsg::<()>(libc::STDIN_FILENO, &mut text, Some(&mut room), MsgFlags::empty())?;
        for message in received.cmsgs()? {
            if let ControlMessageOwned::ScmRights(numbers) = message {
                // SAFETY: the kernel has just opened it for us, and nothing else has it.
                self.channel = numbers.first().map(|it| unsafe { OwnedFd::from_raw_fd(*it) });
            }
        }
        Ok(received.bytes)
    }
}
