//! Starts supervisor processes. Starting one takes longer than a short job does, so idle ones are
//! kept in a pool and reused.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::output_tail::OutputTail;
use crate::messages::SUBCOMMAND;

static IDLE: Mutex<Vec<SupervisorProcess>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<SupervisorProcess>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shuts down the supervisors in the pool, and waits for them to exit.
pub fn dismiss_idle() {
    let dismissed = std::mem::take(&mut *idle());
    dismissed.iter().for_each(SupervisorProcess::close_sockets);
}

/// The command that starts this executable as a supervisor.
pub(crate) fn supervisor_command() -> io::Result<Command> {
    // /proc/self/exe still works after a build has replaced the executable on disk.
    let own = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe()?,
    };
    let mut command = Command::new(own);
    crate::git_environment::apply_to_supervisor(&mut command);
    command.arg(SUBCOMMAND);
    Ok(command)
}

/// Dropping it shuts down the supervisor, which kills all its descendants.
pub(super) struct SupervisorProcess {
    child: Child,
    pub control: UnixStream,
    pub watchdog: UnixStream,
    pub tail: OutputTail,
    /// Whether it traces its jobs. Such a supervisor is never reused for untraced jobs, because the
    /// tracer's tables would count towards their peak RSS.
    observes: bool,
}

impl SupervisorProcess {
    /// An idle supervisor from the pool, or else a new one.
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

    /// Returns it to the pool. It must have no running job and no descendants.
    pub fn put_back(self) {
        idle().push(self);
    }

    fn spawn(observes: bool) -> io::Result<Self> {
        let (control, control_end) = UnixStream::pair()?;
        let (watchdog, watchdog_end) = UnixStream::pair()?;
        let mut command = supervisor_command()?;
        command.stdin(OwnedFd::from(control_end));
        let (output, output_end) = io::pipe()?;
        let tail = OutputTail::of(output)?;
        let child = command.stdout(OwnedFd::from(watchdog_end)).stderr(output_end).spawn()?;
        Ok(Self { child, control, watchdog, tail, observes })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn end(&mut self) {
        self.close_sockets();
        let _ = self.child.wait();
    }

    fn close_sockets(&self) {
        let _ = self.watchdog.shutdown(Shutdown::Both);
        let _ = self.control.shutdown(Shutdown::Both);
    }
}

impl Drop for SupervisorProcess {
    fn drop(&mut self) {
        self.end();
    }
}
