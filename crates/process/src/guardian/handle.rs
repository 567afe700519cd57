//! The caller's handle to the guardian process.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use evidence_harness::protocol::send;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::messages::{ARGUMENT, Outcome, Request};
use crate::client::{Supervisor, supervisor_command};
use crate::fault::{Fault, Step};
use crate::job::Job;
use crate::{fd_passing, interrupt};

/// How often a wait for the guardian looks for Ctrl-C.
const BETWEEN_CHECKS: Duration = Duration::from_millis(200);

/// Its process starts with the first job that it is given, and serves all later ones.
pub struct Guardian {
    locks: Vec<File>,
    process: Mutex<Option<Arc<Mutex<GuardianProcess>>>>,
}

/// A job that the guardian holds.
pub struct Cleanup {
    process: Arc<Mutex<GuardianProcess>>,
    id: u64,
}

struct GuardianProcess {
    child: Child,
    socket: UnixStream,
    jobs_given: u64,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Guardian {
    /// If the caller is killed, the file locks on `locks` stay held until every job has run.
    pub fn new(locks: Vec<File>) -> Self {
        Self { locks, process: Mutex::new(None) }
    }

    pub fn hold(&self, job: Job, limit: Duration) -> Step<Cleanup> {
        let process = match &mut *lock(&self.process) {
            Some(process) => process.clone(),
            none => none.insert(Arc::new(Mutex::new(GuardianProcess::spawn(&self.locks)?))).clone(),
        };
        let mut guardian = lock(&process);
        guardian.jobs_given += 1;
        let id = guardian.jobs_given;
        send(&guardian.socket, &Request::Hold { id, job, limit })?;
        drop(guardian);
        Ok(Cleanup { process, id })
    }
}

impl Cleanup {
    /// Keeps what runs under `supervisor` alive until this job has run. While the guardian has a
    /// copy of our ends of its sockets, the supervisor does not notice that we have died.
    pub fn keep_alive(&self, supervisor: &Supervisor) -> Step<()> {
        let guardian = lock(&self.process);
        let mut sockets = supervisor.sockets()?.into_iter();
        Ok(sockets.try_for_each(|socket| guardian.keep_open(Some(self.id), socket))?)
    }

    /// Runs the job now, even after Ctrl-C. Another Ctrl-C interrupts it.
    pub fn run(self) -> Step<()> {
        match interrupt::despite(|| lock(&self.process).run(self.id))? {
            Outcome::Done => Ok(()),
            Outcome::Failed(why) => Err(Fault::Failed(why)),
            Outcome::TimedOut(why) => Err(Fault::TimedOut(why)),
            Outcome::Interrupted => Err(Fault::Interrupted),
        }
    }
}

impl GuardianProcess {
    fn spawn(locks: &[File]) -> io::Result<Self> {
        let (socket, its_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(BETWEEN_CHECKS))?;
        let mut command = supervisor_command()?;
        // In a group of its own, it survives a signal that is sent to ours.
        command.arg(ARGUMENT).process_group(0).stdin(OwnedFd::from(its_end));
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let process = Self { child, socket, jobs_given: 0 };
        locks.iter().try_for_each(|lock| process.keep_open(None, lock))?;
        Ok(process)
    }

    fn keep_open(&self, id: Option<u64>, descriptor: impl AsFd) -> io::Result<()> {
        let copy = descriptor.as_fd().try_clone_to_owned()?;
        fd_passing::send(&self.socket, &Request::KeepOpen(id), copy)
    }

    fn run(&self, id: u64) -> io::Result<Outcome> {
        send(&self.socket, &Request::Run(id))?;
        let (mut replies, mut line) = (BufReader::new(&self.socket), Vec::new());
        loop {
            match replies.read_until(b'\n', &mut line) {
                Ok(0) => return Err(io::Error::other("the process that held it was killed")),
                Ok(_) => return Ok(serde_json::from_slice(&line)?),
                Err(cause) if cause.kind() != ErrorKind::WouldBlock => return Err(cause),
                Err(_) if interrupt::requested() => {
                    kill(Pid::from_raw(self.child.id() as i32), Signal::SIGINT)?;
                }
                Err(_) => {}
            }
        }
    }
}

impl Drop for GuardianProcess {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.child.wait();
    }
}
