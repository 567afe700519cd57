//! Turns the entry and the exit of each system call into counts.

use std::fs;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;

use evidence_harness::spec::Call;
use evidence_model::metric::catalogue::CONNECT;

use super::network::Network;
use super::syscalls::{BufferLayout, PathArgument, SyscallKind};
use super::tally::Tally;
use super::tracee::Tracee;
use crate::TraceOptions;
use crate::decoders::Direction;

/// A call that has been entered, and whose exit we need to see.
pub(super) enum InFlight {
    /// An open that can block. A signal can then make the kernel restart it, so it is counted at
    /// its exit, to avoid counting it twice.
    Blocking(Call, Vec<PathBuf>),
    Transfers(Vec<(Call, Target)>, Option<BufferLayout>, [u64; 6]),
    Connect(String),
    Accept,
    /// Already counted at its entry, but cached paths may be stale once it returns.
    RenameOrRemove,
}

pub(super) enum Target {
    File(PathBuf),
    /// Identified by its inode.
    Socket(u64),
}

#[derive(Default)]
pub(super) struct Interpreter {
    pub options: TraceOptions,
    pub tally: Tally,
    pub network: Network,
}

impl Interpreter {
    /// Handles a call's entry. Returns what `exit` needs, or None if the exit does not matter.
    pub(super) fn enter(
        &mut self,
        tracee: Tracee,
        kind: SyscallKind,
        arguments: [u64; 6],
    ) -> io::Result<Option<InFlight>> {
        let link = |argument: usize| fs::read_link(tracee.descriptor_path(arguments[argument]));
        let mut transfers = |ends: &[(Call, usize)], buffer| -> io::Result<_> {
            let mut targets = Vec::new();
            for &(call, argument) in ends {
                let target = self.target(tracee, arguments[argument])?;
                if let (Call::Write, Some(Target::Socket(inode))) = (call, &target) {
                    self.network.sending(*inode);
                }
                targets.extend(target.map(|target| (call, target)));
            }
            Ok((!targets.is_empty()).then_some(InFlight::Transfers(targets, buffer, arguments)))
        };
        match kind {
            SyscallKind::Transfer(call, buffer) => return transfers(&[(call, 0)], Some(buffer)),
            SyscallKind::Copy(from, to) => {
                return transfers(&[(Call::Read, from), (Call::Write, to)], None);
            }
            SyscallKind::Accept => return Ok(Some(InFlight::Accept)),
            SyscallKind::Connect => {
                let peer = tracee.read_socket_address(arguments[1], arguments[2])?;
                if let Ok(Some(Target::Socket(inode))) = self.target(tracee, arguments[0]) {
                    self.network
                        .connection(inode)
                        .into_iter()
                        .for_each(|it| it.peer = peer.clone());
                }
                return Ok(peer.map(InFlight::Connect));
            }
            SyscallKind::Map => self.tally.note_mapped(link(4)?),
            _ if !self.tally.is_open() => {}
            SyscallKind::SyncAll => self.tally.call(Call::Sync, &[], 0),
            SyscallKind::OnDescriptor(call) => {
                // Listing a directory takes several `getdents` calls. Count only the first, which
                // is the one at offset 0.
                let position =
                    || tracee.proc_field(format_args!("fdinfo/{}", arguments[0] as i32), "pos:");
                if call != Call::List || position().as_deref() == Some("0") {
                    self.tally.call(call, &[link(0)?], 0);
                }
            }
            SyscallKind::OnPaths(call, places) => {
                return self.enter_with_paths(tracee, call, places, arguments);
            }
        }
        Ok(None)
    }

    fn enter_with_paths(
        &mut self,
        tracee: Tracee,
        call: Call,
        places: &[PathArgument],
        arguments: [u64; 6],
    ) -> io::Result<Option<InFlight>> {
        let mut paths = Vec::new();
        for &PathArgument(folder, text) in places {
            let path = match tracee.read_path(arguments[text]) {
                Err(cause) if cause.raw_os_error() == Some(libc::EFAULT) => PathBuf::new(),
                other => other?,
            };
            // With an empty path this is an `fstat`. C libraries implement that with different
            // calls, so it is never counted.
            if call == Call::Stat && path.as_os_str().is_empty() {
                return Ok(None);
            }
            let folder =
                folder.map(|at| arguments[at]).filter(|number| *number as i32 != libc::AT_FDCWD);
            let start = || {
                fs::read_link(
                    folder.map_or_else(|| tracee.proc_path("cwd"), |it| tracee.descriptor_path(it)),
                )
            };
            paths.push(if path.is_absolute() {
                path
            } else {
                start().unwrap_or_default().join(path)
            });
        }
        // Only opening a pipe or a device can block. Anything else is counted now, which saves the
        // stop at its exit.
        if call == Call::Open
            && fs::metadata(&paths[0]).is_ok_and(|it| !it.is_file() && !it.is_dir())
        {
            return Ok(Some(InFlight::Blocking(call, paths)));
        }
        self.tally.call(call, &paths, 0);
        Ok(matches!(call, Call::Rename | Call::Remove).then_some(InFlight::RenameOrRemove))
    }

    pub(super) fn exit(&mut self, tracee: Tracee, call: InFlight, returned: i64) -> io::Result<()> {
        // The kernel's internal ERESTART codes, which a program never sees: a signal interrupted
        // the call, and it may be entered again.
        if (-516..=-512).contains(&returned) {
            return Ok(());
        }
        match call {
            InFlight::Blocking(call, paths) => self.tally.call(call, &paths, 0),
            InFlight::Connect(peer) => self.tally.add(CONNECT, &peer, 1),
            InFlight::RenameOrRemove => self.tally.refresh_paths(),
            InFlight::Accept => {
                if let Some(Target::Socket(inode)) = self.target(tracee, returned as u64)? {
                    self.network.connection(inode).into_iter().for_each(|it| it.is_inbound = true);
                }
            }
            InFlight::Transfers(targets, buffer, arguments) => {
                for (call, target) in targets {
                    match target {
                        Target::File(path) => {
                            self.tally.call(call, &[path], returned.max(0) as u64)
                        }
                        Target::Socket(_) if returned <= 0 => {}
                        Target::Socket(inode) => {
                            let payload = || {
                                buffer.map_or(Ok(Vec::new()), |it| {
                                    tracee.read_payload(it, arguments, returned as usize)
                                })
                            };
                            self.on_socket(inode, call, payload)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn on_socket(
        &mut self,
        inode: u64,
        call: Call,
        payload: impl FnOnce() -> io::Result<Vec<u8>>,
    ) -> io::Result<()> {
        if call == Call::Read {
            self.network.received(inode, &mut self.tally);
        }
        let Some(connection) = self.network.connection(inode) else { return Ok(()) };
        // A connection that the program accepted is decoded only if the program is a service.
        if connection.is_inbound && !self.options.is_service {
            return Ok(());
        }
        let is_request = connection.is_inbound == (call == Call::Read);
        let direction = if is_request { Direction::Request } else { Direction::Reply };
        self.network.decode(inode, direction, payload, &mut self.tally)
    }

    /// What a descriptor refers to. None if it is not counted: a pipe, a terminal, a socket that is
    /// not followed, or a file while no region is open.
    fn target(&mut self, tracee: Tracee, descriptor: u64) -> io::Result<Option<Target>> {
        let link = tracee.descriptor_path(descriptor);
        let about = fs::metadata(&link)?;
        if about.file_type().is_socket() {
            let is_followed = self.network.follow(about.ino(), || tracee.is_connection(descriptor));
            return Ok(is_followed.then_some(Target::Socket(about.ino())));
        }
        let is_counted = about.is_file() && self.options.files && self.tally.is_open();
        let path = is_counted.then(|| fs::read_link(&link)).transpose()?;
        // Leave out an eventfd, which looks like a regular file but has no absolute path, and the
        // files of /proc and /sys, whose lengths change from run to run.
        Ok(path
            .filter(|it| it.is_absolute() && !it.starts_with("/proc") && !it.starts_with("/sys"))
            .map(Target::File))
    }
}
