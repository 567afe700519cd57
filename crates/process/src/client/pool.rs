//! Supervisor processes. Starting one costs more than a short run does, so idle ones are reused.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::output_tail::Tail;
use crate::messages::SUBCOMMAND;

static IDLE: Mutex<Vec<Process>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<Process>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the supervisors that wait for work.
pub fn dismiss_idle() {
    let dismissed = std::mem::take(&mut *idle());
    dismissed.iter().for_each(Process::tell_to_end);
}

/// Dropping it ends the supervisor and everything below it.
pub(super) struct Process {
    child: Child,
    pub control: UnixStream,
    pub lifeline: UnixStream,
    pub tail: Tail,
    /// An observer's tables would count towards the peak memory of a later, timed job.
    observes: bool,
}

impl Process {
    pub fn take(observes: bool) -> io::Result<Self> {
        let mut idle = idle();
        while let Some(position) = idle.iter().rposition(|it| it.observes == observes) {
            let mut process = idle.remove(position);
            if process.child.try_wait()?.is_none() {
                process.tail.clear();
                return Ok(process);
            }
        }
        Self::spawn(observes)
    }

    /// Only for a supervisor that has no job and no descendant.
    pub fn put_back(self) {
        idle().push(self);
    }

    fn spawn(observes: bool) -> io::Result<Self> {
        let (control, control_end) = UnixStream::pair()?;
        let (lifeline, lifeline_end) = UnixStream::pair()?;
        // This link still works after a build has replaced our file.
        let own = match cfg!(target_os = "linux") {
            true => "/proc/self/exe".into(),
            false => std::env::current_exe()?,
        };
        let mut command = Command::new(own);
        command.arg(SUBCOMMAND).stdin(OwnedFd::from(control_end));
        let (output, output_end) = io::pipe()?;
        let tail = Tail::of(output)?;
        let child = command.stdout(OwnedFd::from(lifeline_end)).stderr(output_end).spawn()?;
        Ok(Self { child, control, lifeline, tail, observes })
    }

    pub fn end(&mut self) {
        self.tell_to_end();
        let _ = self.child.wait();
    }

    fn tell_to_end(&self) {
        let _ = self.lifeline.shutdown(Shutdown::Both);
        let _ = self.control.shutdown(Shutdown::Both);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
