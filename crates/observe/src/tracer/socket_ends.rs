//! Who is at the two ends of a traced process's socket.

use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::Pid;

use super::tracee::Tracee;

pub(super) enum Ends {
    Tcp { local: SocketAddr, remote: SocketAddr },
    Unix { peer: Tracee },
}

impl Ends {
    /// None if it is not connected, and before Linux 5.6.
    pub fn of(tracee: Tracee, descriptor: u64) -> Option<Self> {
        let process = descriptor_from(libc::SYS_pidfd_open, [tracee.process()? as i32, 0])?;
        let socket =
            descriptor_from(libc::SYS_pidfd_getfd, [process.as_raw_fd(), descriptor as i32])?;
        let socket = TcpStream::from(socket);
        // A server that listens on IPv6 sees an IPv4 client under a mapped address.
        let plain = |it: SocketAddr| SocketAddr::new(it.ip().to_canonical(), it.port());
        match socket.local_addr() {
            Ok(local) => {
                Some(Self::Tcp { local: plain(local), remote: plain(socket.peer_addr().ok()?) })
            }
            Err(_) => {
                let peer = getsockopt(&socket, sockopt::PeerCredentials).ok()?;
                Some(Self::Unix { peer: Tracee(Pid::from_raw(peer.pid())) })
            }
        }
    }
}

/// Makes one of the two `pidfd` calls, which the C library may not wrap.
fn descriptor_from(call: libc::c_long, [first, second]: [i32; 2]) -> Option<OwnedFd> {
    // SAFETY: both calls take only numbers.
    let returned = unsafe { libc::syscall(call, first, second, 0) };
    // SAFETY: on success they return a new descriptor, which nothing else owns.
    (returned >= 0).then(|| unsafe { OwnedFd::from_raw_fd(returned as i32) })
}
