//! Passing descriptors along with the lines on a supervisor's control socket.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

/// A supervisor's next stdout and stderr.
pub(super) type Channels = [OwnedFd; 2];

/// The descriptors ride on a space, which the JSON of the next order ignores.
pub(super) fn send(control: &UnixStream, channels: Channels) -> io::Result<()> {
    let numbers = channels.each_ref().map(AsRawFd::as_raw_fd);
    let rights = [ControlMessage::ScmRights(&numbers)];
    sendmsg::<()>(control.as_raw_fd(), &[IoSlice::new(b" ")], &rights, MsgFlags::empty(), None)?;
    Ok(())
}

/// Reads the control socket on stdin, and keeps the descriptors that arrive.
#[derive(Default)]
pub(super) struct Receiver(Vec<OwnedFd>);

impl Receiver {
    pub fn take_channels(&mut self) -> io::Result<Channels> {
        let lost = |_| io::Error::from_raw_os_error(libc::EMFILE);
        std::mem::take(&mut self.0).try_into().map_err(lost)
    }
}

impl Read for Receiver {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut text, mut room) = ([IoSliceMut::new(buffer)], nix::cmsg_space!([RawFd; 2]));
        let received =
            recvmsg::<()>(libc::STDIN_FILENO, &mut text, Some(&mut room), MsgFlags::empty())?;
        for message in received.cmsgs()? {
            if let ControlMessageOwned::ScmRights(numbers) = message {
                // SAFETY: the kernel has just opened each of these for us, and nothing else has it.
                self.0.extend(numbers.into_iter().map(|it| unsafe { OwnedFd::from_raw_fd(it) }));
            }
        }
        Ok(received.bytes)
    }
}
