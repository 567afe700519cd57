//! The tracer: following every thread and descendant, and resuming each one that stops.

mod calls;
mod decode;
mod network;
mod paths;
mod postgres;
mod tally;
mod tracee;

use std::collections::{HashMap, HashSet};
use std::io;

use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;

use crate::{Observed, Watch};
use calls::CALLS;
pub use calls::Filter;
use decode::InFlight;
use network::Network;
use tally::Tally;
use tracee::Tracee;

// C libraries give these different types.
const CONTINUE: u32 = 7;
const CONTINUE_TO_EXIT: u32 = 24;
const LISTEN: u32 = 0x4208;
const EVENT_STOP: i32 = 128;

/// Drive it from the thread that forked the child.
#[derive(Default)]
pub struct Observer {
    watch: Watch,
    tally: Tally,
    network: Network,
    threads: HashSet<Tracee>,
    /// A new thread is announced twice, by itself and by its parent, in either order.
    announced_once: HashSet<Tracee>,
    in_flight: HashMap<Tracee, InFlight>,
    stops: u64,
    /// Why something may have gone unseen.
    blind: Option<String>,
}

impl Observer {
    /// For `wait4`, so that it reports threads too.
    pub const WAIT_FLAGS: i32 = libc::__WALL;

    pub fn new(watch: Watch) -> Self {
        let mut observer = Self { watch, ..Self::default() };
        // Our stdout is the socket of the worker protocol, which is no traffic of the program's.
        if let Ok(channel) = nix::sys::stat::fstat(io::stdout()) {
            observer.network.sockets.insert(channel.st_ino, None);
        }
        observer
    }

    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    /// Starts to follow a child that has not yet installed the [`Filter`]. If this fails, it must not.
    pub fn attach(&mut self, child: Pid) -> bool {
        let options = Options::PTRACE_O_TRACESECCOMP
            | Options::PTRACE_O_TRACESYSGOOD
            | Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK
            | Options::PTRACE_O_TRACEEXEC
            | Options::PTRACE_O_EXITKILL;
        match ptrace::seize(child, options) {
            Ok(()) => {
                self.threads.insert(Tracee(child));
                true
            }
            Err(cause) => {
                self.go_blind(format!(
                    "tracing is forbidden here ({cause}); run outside a debugger or strace, allow ptrace in \
                     the container, and keep kernel.yama.ptrace_scope below 2"
                ));
                false
            }
        }
    }

    pub fn filter_refused(&mut self) {
        self.go_blind(
            "seccomp filters are forbidden or unsupported here; run on a Linux that allows them"
                .into(),
        );
    }

    /// Takes any status from `wait4`, and resumes the thread if it has stopped.
    pub fn on_status(&mut self, pid: Pid, status: i32) {
        let tracee = Tracee(pid);
        self.stops += 1;
        if !libc::WIFSTOPPED(status) {
            self.threads.remove(&tracee);
            self.in_flight.remove(&tracee);
            return;
        }
        let (signal, related) = (libc::WSTOPSIG(status), || {
            ptrace::getevent(pid).map(|it| Tracee(Pid::from_raw(it as i32)))
        });
        match status >> 16 {
            libc::PTRACE_EVENT_SECCOMP => self.on_entry(tracee),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                related().into_iter().for_each(|child| self.announce(child));
            }
            libc::PTRACE_EVENT_EXEC => {
                // A thread that execs takes over its leader's id.
                related().into_iter().for_each(|former| _ = self.threads.remove(&former));
                self.threads.insert(tracee);
                self.in_flight.remove(&tracee);
                self.tally.exec(tracee);
            }
            EVENT_STOP if signal != libc::SIGTRAP => return tracee.resume(LISTEN, 0),
            EVENT_STOP if self.threads.insert(tracee) => self.announce(tracee),
            EVENT_STOP => {}
            _ if signal == libc::SIGTRAP | 0x80 => self.on_exit(tracee),
            _ => return tracee.resume(CONTINUE, signal),
        }
        tracee.resume(
            if self.in_flight.contains_key(&tracee) { CONTINUE_TO_EXIT } else { CONTINUE },
            0,
        );
    }

    /// A number that stays the same while nothing happens; None while a thread has work to do.
    pub fn activity(&self) -> Option<u64> {
        let is_busy = |thread: &Tracee| {
            thread.field("status", "State:").is_some_and(|state| state.starts_with(['R', 'D', 't']))
        };
        (!self.threads.iter().any(is_busy)).then_some(self.stops)
    }

    pub fn begin(&mut self) {
        self.tally.begin(&self.watch);
        self.network.begin();
    }

    pub fn end(&mut self) -> Observed {
        let mut observed = self.tally.end();
        self.network.qualify(&mut observed);
        self.blind.as_ref().map_or(observed, |reason| self.watch.all_absent(reason))
    }

    fn announce(&mut self, child: Tracee) {
        if self.announced_once.remove(&child) {
            return;
        }
        self.announced_once.insert(child);
        if child.field("status", "Tgid:") == Some(child.0.to_string()) {
            self.tally.spawn(child);
        }
    }

    fn on_entry(&mut self, tracee: Tracee) {
        let (arguments, index) = match tracee.call_info() {
            Ok(info) => info.entry(),
            Err(Errno::ESRCH) => return,
            Err(_) => {
                return self
                    .go_blind("observing needs Linux 5.3 or later; upgrade the kernel".into());
            }
        };
        let Some((_, kind)) = CALLS.get(index) else {
            return self.go_blind(
                "a 32-bit program ran, whose calls cannot be read; use a 64-bit build".into(),
            );
        };
        match self.enter(tracee, *kind, arguments) {
            Ok(call) => self.in_flight.extend(call.map(|call| (tracee, call))),
            Err(cause) => self.on_failure(&cause),
        }
    }

    fn on_exit(&mut self, tracee: Tracee) {
        if let (Some(call), Ok(info)) = (self.in_flight.remove(&tracee), tracee.call_info())
            && let Err(cause) = self.exit(tracee, call, info.returned())
        {
            self.on_failure(&cause);
        }
    }

    /// A bad descriptor or address is the program's own failure, and hides nothing.
    fn on_failure(&mut self, cause: &io::Error) {
        if cause.kind() == io::ErrorKind::PermissionDenied {
            self.go_blind("a process made itself undumpable, which hides its calls; count in a worker instead".into());
        }
    }

    fn go_blind(&mut self, reason: String) {
        self.blind.get_or_insert(reason);
    }
}
