//! What each system call means for the counts.

use std::fs;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;

use evidence_harness::spec::Call;

use super::Observer;
use super::calls::{Buffer, Kind, PathArgument};
use super::network::Connection;
use super::tracee::Tracee;
use crate::CONNECT;

/// A call whose outcome matters, between its entry and its exit.
pub(super) enum InFlight {
    /// It can block, and so be restarted, which must not count twice.
    Blocking(Call, Vec<PathBuf>),
    Transfers(Vec<(Call, Target)>, Option<Buffer>, [u64; 6]),
    Connect(String),
    Accept,
    /// Counted already, but names may move when it returns.
    Moving,
}

pub(super) enum Target {
    File(PathBuf),
    Socket(u64),
}

impl Observer {
    pub(super) fn enter(
        &mut self,
        tracee: Tracee,
        kind: Kind,
        arguments: [u64; 6],
    ) -> io::Result<Option<InFlight>> {
        let link = |argument: usize| fs::read_link(tracee.descriptor(arguments[argument]));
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
            Kind::Transfer(call, buffer) => return transfers(&[(call, 0)], Some(buffer)),
            Kind::Copy(from, to) => {
                return transfers(&[(Call::Read, from), (Call::Write, to)], None);
            }
            Kind::Accept => return Ok(Some(InFlight::Accept)),
            Kind::Connect => {
                let peer = tracee.address(arguments[1], arguments[2])?;
                if let Ok(Some(Target::Socket(inode))) = self.target(tracee, arguments[0]) {
                    self.network
                        .connection(inode)
                        .into_iter()
                        .for_each(|it| it.peer = peer.clone());
                }
                return Ok(peer.map(InFlight::Connect));
            }
            Kind::Map => self.tally.map(link(4)?),
            _ if !self.tally.is_open() => {}
            Kind::SyncAll => self.tally.call(Call::Sync, &[], 0),
            Kind::OnDescriptor(call) => {
                // A listing takes several reads, and only the first starts at the beginning.
                let position =
                    || tracee.field(format_args!("fdinfo/{}", arguments[0] as i32), "pos:");
                if call != Call::List || position().as_deref() == Some("0") {
                    self.tally.call(call, &[link(0)?], 0);
                }
            }
            Kind::OnPaths(call, places) => {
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
            let path = match tracee.path(arguments[text]) {
                Err(cause) if cause.raw_os_error() == Some(libc::EFAULT) => PathBuf::new(),
                other => other?,
            };
            // With no path it is an `fstat`, which C libraries spell in different ways.
            if call == Call::Stat && path.as_os_str().is_empty() {
                return Ok(None);
            }
            let folder =
                folder.map(|at| arguments[at]).filter(|number| *number as i32 != libc::AT_FDCWD);
            let start = || {
                fs::read_link(folder.map_or_else(|| tracee.proc("cwd"), |it| tracee.descriptor(it)))
            };
            paths.push(if path.is_absolute() {
                path
            } else {
                start().unwrap_or_default().join(path)
            });
        }
        // Opening anything but a pipe or a device returns at once, which saves a second stop.
        if call == Call::Open
            && fs::metadata(&paths[0]).is_ok_and(|it| !it.is_file() && !it.is_dir())
        {
            return Ok(Some(InFlight::Blocking(call, paths)));
        }
        self.tally.call(call, &paths, 0);
        Ok(matches!(call, Call::Rename | Call::Remove).then_some(InFlight::Moving))
    }

    pub(super) fn exit(&mut self, tracee: Tracee, call: InFlight, returned: i64) -> io::Result<()> {
        // The kernel's own ERESTART codes, which no program ever sees.
        if (-516..=-512).contains(&returned) {
            return Ok(());
        }
        match call {
            InFlight::Blocking(call, paths) => self.tally.call(call, &paths, 0),
            InFlight::Connect(peer) => self.tally.add(CONNECT, &peer, 1),
            InFlight::Moving => self.tally.names_moved(),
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
                                    tracee.payload(it, arguments, returned as usize)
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
        let is_request = match connection.is_inbound {
            true => call == Call::Read && self.watch.is_service,
            false => call == Call::Write,
        };
        if is_request {
            let bytes = if connection.requests.is_followed() { payload()? } else { Vec::new() };
            self.network.request(inode, &bytes, &mut self.tally);
        }
        Ok(())
    }

    /// None for a pipe, a terminal, a socket that is not followed, or a file between regions.
    fn target(&mut self, tracee: Tracee, descriptor: u64) -> io::Result<Option<Target>> {
        let link = tracee.descriptor(descriptor);
        let about = fs::metadata(&link)?;
        if about.file_type().is_socket() {
            let known = self.network.sockets.entry(about.ino());
            let followed =
                known.or_insert_with(|| tracee.is_connection(descriptor).then(Connection::default));
            return Ok(followed.as_ref().map(|_| Target::Socket(about.ino())));
        }
        let is_counted = about.is_file() && self.watch.files && self.tally.is_open();
        let path = is_counted.then(|| fs::read_link(&link)).transpose()?;
        // An eventfd looks like a file, and /proc holds readings whose length changes.
        Ok(path
            .filter(|it| it.is_absolute() && !it.starts_with("/proc") && !it.starts_with("/sys"))
            .map(Target::File))
    }
}
