//! Turns the entry and the exit of each system call into counts.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;

use evidence_harness::spec::Call;
use evidence_model::metric::catalogue::CONNECT;

use super::aio;
use super::mappings::Mappings;
use super::network::Network;
use super::socket_ends::Ends;
use super::sqlite_users::SqliteUsers;
use super::streams::Streams;
use super::syscalls::{BufferLayout, PathArgument, SyscallKind};
use super::tally::Tally;
use super::tracee::Tracee;
use crate::TraceOptions;

/// A call that has been entered, and whose exit we need to see.
pub(super) enum InFlight {
    /// An open that can block. A signal can then make the kernel restart it, so it is counted at
    /// its exit, to avoid counting it twice.
    Blocking(Call, Vec<PathBuf>),
    Transfers(Vec<(Call, Target)>, Option<BufferLayout>, [u64; 6]),
    /// The requests of an `io_submit` in order, each with its length. None for one that is not
    /// counted. The call returns how many of them the kernel took.
    Submit(Vec<Option<(Call, Target, u64)>>),
    /// The peer, and the socket's inode if it is followed.
    Connect(String, Option<u64>),
    Accept,
    /// Already counted at its entry, but cached paths may be stale once it returns.
    RenameOrRemove,
    /// An open while a folder is watched, which the watcher handles.
    WatchedOpen,
}

pub(super) enum Target {
    File(PathBuf),
    /// A TCP or Unix socket, identified by its inode.
    Socket(u64),
    /// Identified by its inode.
    Pipe(u64),
    /// A device, such as a terminal, or a socket of another kind. It holds the label.
    Other(String),
}

const PIPE: &str = "(a pipe)";
const SOCKET: &str = "(a socket)";

#[derive(Default)]
pub(super) struct Interpreter {
    pub options: TraceOptions,
    pub tally: Tally,
    pub network: Network,
    pub mappings: Mappings,
    pub streams: Streams,
    pub sqlite_users: SqliteUsers,
    /// The inode of the socket on which a worker talks to the engine, whose traffic is ours.
    pub protocol_socket: Option<u64>,
    /// How many calls so far could have changed a count. It leaves out the wake-ups of an event
    /// loop, which an idle server has too.
    pub work: u64,
}

impl Interpreter {
    /// Handles a call's entry. Returns what `exit` needs, or None if the exit does not matter.
    pub(super) fn enter(
        &mut self,
        tracee: Tracee,
        kind: SyscallKind,
        arguments: [u64; 6],
    ) -> io::Result<Option<InFlight>> {
        if let SyscallKind::ReadAt = kind {
            self.sqlite_users.on_pread(tracee, arguments);
        }
        let link = |argument: usize| fs::read_link(tracee.descriptor_path(arguments[argument]));
        let mut transfers = |ends: &[(Call, usize)], buffer| -> io::Result<_> {
            let mut targets = Vec::new();
            for &(call, argument) in ends {
                let target = self.target(tracee, arguments[argument])?;
                match (call, &target) {
                    (Call::Write, &Some(Target::Socket(inode))) => {
                        let is_service = self.options.is_service;
                        self.network.sending(inode, || {
                            Ends::of(is_service.then_some(tracee)?, arguments[argument])
                        });
                        self.streams.writing(tracee, inode, true);
                    }
                    (Call::Write, &Some(Target::Pipe(inode))) => {
                        self.streams.writing(tracee, inode, false);
                    }
                    _ => {}
                }
                targets.extend(target.map(|target| (call, target)));
            }
            Ok((!targets.is_empty()).then_some(InFlight::Transfers(targets, buffer, arguments)))
        };
        match kind {
            SyscallKind::Transfer(call, buffer) => return transfers(&[(call, 0)], Some(buffer)),
            SyscallKind::ReadAt => return transfers(&[(Call::Read, 0)], Some(BufferLayout::Flat)),
            // A peek leaves the bytes to be read again.
            SyscallKind::Receive(_, flags) if arguments[flags] as i32 & libc::MSG_PEEK != 0 => {
                return Ok(None);
            }
            SyscallKind::Receive(buffer, _) => return transfers(&[(Call::Read, 0)], Some(buffer)),
            SyscallKind::Copy(from, to) => {
                return transfers(&[(Call::Read, from), (Call::Write, to)], None);
            }
            SyscallKind::Submit => return self.enter_submit(tracee, arguments).map(Some),
            _ => self.work += 1,
        }
        match kind {
            SyscallKind::Accept => return Ok(Some(InFlight::Accept)),
            SyscallKind::Connect => {
                let peer = tracee.read_socket_address(arguments[1], arguments[2])?;
                let inode = match self.target(tracee, arguments[0]) {
                    Ok(Some(Target::Socket(inode))) => Some(inode),
                    _ => None,
                };
                inode.inspect(|inode| self.network.connecting(*inode, peer.clone()));
                return Ok(peer.map(|peer| InFlight::Connect(peer, inode)));
            }
            SyscallKind::Map => {
                let read = self.mappings.map(tracee, arguments, &self.options.data_folders)?;
                if let Some((file, length)) = read {
                    self.tally.call(Call::Read, &[file], length);
                }
            }
            SyscallKind::OnPaths(call, places) if self.tally.wants_paths() => {
                return self.enter_with_paths(tracee, call, places, arguments);
            }
            _ if !self.tally.is_open() => {}
            SyscallKind::SyncAll => self.tally.call(Call::Sync, &[], 0),
            SyscallKind::SyncMapped => {
                self.tally.call(Call::Sync, tracee.file_mapped_at(arguments[0]).as_slice(), 0);
            }
            SyscallKind::OnDescriptor(call) => {
                // Listing a directory takes several `getdents` calls. Count only the first, which
                // is the one at offset 0.
                let position =
                    || tracee.proc_field(format_args!("fdinfo/{}", arguments[0] as i32), "pos:");
                if call != Call::List || position().as_deref() == Some("0") {
                    self.tally.call(call, &[link(0)?], 0);
                }
            }
            _ => {}
        }
        Ok(None)
    }

    /// The requests are read now, because the program may reuse one as soon as it completes.
    fn enter_submit(&mut self, tracee: Tracee, arguments: [u64; 6]) -> io::Result<InFlight> {
        let mut requests = Vec::new();
        for address in aio::addresses(tracee, arguments)? {
            let mut read = || -> io::Result<_> {
                let Some(request) = aio::request(tracee, address)? else { return Ok(None) };
                let target = self.target(tracee, request.descriptor)?;
                Ok(target.map(|target| (request.call, target, request.bytes)))
            };
            match read() {
                Ok(request) => requests.push(request),
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => return Err(cause),
                // The kernel stops at a bad request too, and still takes those before it.
                Err(_) => break,
            }
        }
        Ok(InFlight::Submit(requests))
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

    /// `traced` holds every thread that is being traced.
    pub(super) fn exit(
        &mut self,
        tracee: Tracee,
        call: InFlight,
        returned: i64,
        traced: &HashSet<Tracee>,
    ) -> io::Result<()> {
        // The kernel's internal ERESTART codes, which a program never sees: a signal interrupted
        // the call, and it may be entered again.
        let was_interrupted = (-516..=-512).contains(&returned);
        match call {
            // An interrupted attempt to connect goes on, whether or not the call is entered again.
            InFlight::Connect(peer, inode) => {
                if inode.is_none_or(|inode| self.network.is_new_connect(inode, was_interrupted)) {
                    self.tally.add(CONNECT, &peer, 1);
                }
            }
            _ if was_interrupted => {}
            InFlight::Blocking(call, paths) => self.tally.call(call, &paths, 0),
            InFlight::WatchedOpen => {}
            InFlight::RenameOrRemove => self.tally.refresh_paths(),
            InFlight::Accept => {
                if let Some(Target::Socket(inode)) = self.target(tracee, returned as u64)? {
                    let ends = self.options.is_service.then(|| Ends::of(tracee, returned as u64));
                    self.network.accepted(inode, ends, |peer| traced.contains(&peer));
                }
            }
            InFlight::Submit(requests) => {
                let taken = requests.into_iter().take(returned.max(0) as usize);
                for (call, target, bytes) in taken.flatten() {
                    match target {
                        Target::File(path) => self.tally.call(call, &[path], bytes),
                        Target::Socket(_) => self.tally.stream_call(call, SOCKET),
                        Target::Pipe(_) => self.tally.stream_call(call, PIPE),
                        Target::Other(label) => self.tally.stream_call(call, &label),
                    }
                }
            }
            InFlight::Transfers(targets, buffer, arguments) => {
                let offered = || buffer.map_or(Ok(None), |it| tracee.offered(it, arguments));
                let moved = returned.max(0) as u64;
                for (call, target) in targets {
                    match target {
                        Target::File(path) => self.tally.call(call, &[path], moved),
                        // How often a program finds a stream empty or full depends on timing.
                        _ if moved == 0 => {}
                        Target::Other(label) => self.tally.stream_call(call, &label),
                        Target::Pipe(inode) => {
                            self.on_stream(tracee, call, (inode, PIPE), offered, moved)?;
                        }
                        Target::Socket(inode) => {
                            self.on_stream(tracee, call, (inode, SOCKET), offered, moved)?;
                            // What the kernel copies from a file is a body, of which a decoder
                            // needs only the length.
                            let payload = || match buffer {
                                Some(it) => tracee.read_payload(it, arguments, moved as usize),
                                None => Ok(vec![0; moved as usize]),
                            };
                            if call == Call::Read {
                                self.network.received(inode, &mut self.tally);
                            }
                            self.network.decode(
                                inode,
                                call == Call::Read,
                                payload,
                                &mut self.tally,
                            )?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Counts a transfer on a pipe or a connection, unless it is only a part of one: a short write,
    /// which the program will continue, or a read that continues a short one.
    fn on_stream(
        &mut self,
        tracee: Tracee,
        call: Call,
        (inode, label): (u64, &str),
        offered: impl FnOnce() -> io::Result<Option<u64>>,
        moved: u64,
    ) -> io::Result<()> {
        if !self.tally.wants_streams(call) {
            return Ok(());
        }
        let offered = offered()?.unwrap_or(moved);
        let is_counted = match call {
            Call::Read => self.streams.is_new_read(tracee, inode, offered, moved),
            _ => moved >= offered,
        };
        if is_counted {
            self.tally.stream_call(call, label);
        }
        Ok(())
    }

    /// What a descriptor refers to. None if nothing counts its calls at the moment.
    fn target(&mut self, tracee: Tracee, descriptor: u64) -> io::Result<Option<Target>> {
        let link = tracee.descriptor_path(descriptor);
        let about = fs::metadata(&link)?;
        let (kind, inode) = (about.file_type(), about.ino());
        let wants_streams =
            [Call::Read, Call::Write].iter().any(|it| self.tally.wants_streams(*it));
        if kind.is_socket() {
            if self.protocol_socket == Some(inode) {
                return Ok(None);
            }
            if self.network.follow(inode, || tracee.is_connection(descriptor)) {
                self.work += 1;
                return Ok(Some(Target::Socket(inode)));
            }
            return Ok(wants_streams.then(|| Target::Other(SOCKET.into())));
        }
        if kind.is_fifo() {
            return Ok(wants_streams.then_some(Target::Pipe(inode)));
        }
        if !self.options.files || !(self.tally.is_open() || self.options.is_service) {
            return Ok(None);
        }
        // Leave out an eventfd, which looks like a regular file but has no absolute path, and the
        // files of /proc and /sys, whose lengths change from run to run.
        let path = fs::read_link(&link)?;
        if !path.is_absolute() || path.starts_with("/proc") || path.starts_with("/sys") {
            return Ok(None);
        }
        self.work += 1;
        Ok(match path {
            path if kind.is_file() => self.tally.is_open().then_some(Target::File(path)),
            _ if !wants_streams => None,
            // A pseudo-terminal's number changes from run to run.
            path if path.starts_with("/dev/pts") => Some(Target::Other("(a terminal)".into())),
            path => Some(Target::Other(path.to_string_lossy().into())),
        })
    }
}
