//! The ptrace state machine. It follows every thread and descendant of the program, handles each
//! stop, and resumes the thread.

use std::collections::{HashMap, HashSet};
use std::io;

use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;

use super::interpreter::{InFlight, Interpreter};
use super::syscalls::SYSCALLS;
use super::tally::Tally;
use super::tracee::Tracee;
use super::watcher::Watcher;
use crate::{Observed, Sighting, TraceOptions};

// Defined here because glibc and musl give these constants different types.
const PTRACE_CONT: u32 = 7;
const PTRACE_SYSCALL: u32 = 24;
const PTRACE_LISTEN: u32 = 0x4208;
const PTRACE_EVENT_STOP: i32 = 128;

/// Traces one program and its descendants. ptrace accepts requests only from the thread that
/// attached, so call `attach` and `on_status` from the thread that forked the child.
#[derive(Default)]
pub struct Observer {
    interpreter: Interpreter,
    threads: HashSet<Tracee>,
    /// Each new thread is reported twice, in either order: by its own first stop, and by its
    /// parent's fork or clone event. These have been reported once so far.
    announced_once: HashSet<Tracee>,
    /// The call that each thread has entered, if we also need its syscall-exit stop.
    in_flight: HashMap<Tracee, InFlight>,
    watcher: Option<Watcher>,
    /// The first reason why a call may have been missed. Once it is set, every counter is absent.
    unreliable_because: Option<String>,
}

impl Observer {
    /// The flags that make `wait4` report threads as well as processes.
    pub const WAIT_FLAGS: i32 = libc::__WALL;

    pub fn new(options: TraceOptions) -> Self {
        let watcher = options.watch.clone().map(Watcher::new);
        // For a worker, the supervisor's stdout is the protocol's socket.
        let protocol_socket = nix::sys::stat::fstat(io::stdout()).ok().map(|it| it.st_ino);
        let tally = Tally::new(&options);
        let interpreter = Interpreter { options, tally, protocol_socket, ..Default::default() };
        Self { interpreter, watcher, ..Self::default() }
    }

    pub fn options(&self) -> &TraceOptions {
        &self.interpreter.options
    }

    /// Attaches to a child that has not yet installed its [`SeccompFilter`](crate::SeccompFilter).
    /// If this returns false the child must not install it: with no tracer, the filtered calls
    /// would fail.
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
                self.mark_unreliable(format!(
                    "tracing is forbidden here ({cause}); run outside a debugger or strace, allow ptrace in \
                     the container, and keep kernel.yama.ptrace_scope below 2"
                ));
                false
            }
        }
    }

    /// Records that the child could not install its seccomp filter.
    pub fn filter_refused(&mut self) {
        self.mark_unreliable(
            "seccomp filters are forbidden or unsupported here; run on a Linux that allows them"
                .into(),
        );
    }

    /// Handles any status that `wait4` returned, and resumes the thread if it has stopped.
    pub fn on_status(&mut self, pid: Pid, status: i32) {
        let tracee = Tracee(pid);
        self.interpreter.tally.caller = Some(tracee);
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
                // A thread that calls exec takes over the id of its thread group's leader.
                related().into_iter().for_each(|former| _ = self.threads.remove(&former));
                self.threads.insert(tracee);
                self.in_flight.remove(&tracee);
                self.interpreter.tally.exec(tracee);
                if let Some(Err(cause)) = self.watcher.as_mut().map(|it| it.executed(tracee)) {
                    self.on_failure(&cause);
                }
            }
            // A group-stop, such as by SIGSTOP. The thread must stay stopped until SIGCONT.
            PTRACE_EVENT_STOP if signal != libc::SIGTRAP => return tracee.resume(PTRACE_LISTEN, 0),
            PTRACE_EVENT_STOP if self.threads.insert(tracee) => self.announce(tracee),
            PTRACE_EVENT_STOP => {}
            // PTRACE_O_TRACESYSGOOD marks a syscall-exit stop with this bit.
            _ if signal == libc::SIGTRAP | 0x80 => self.on_exit(tracee),
            _ => return tracee.resume(PTRACE_CONT, signal),
        }
        tracee.resume(
            if self.in_flight.contains_key(&tracee) { PTRACE_SYSCALL } else { PTRACE_CONT },
            0,
        );
    }

    /// A measure of the work so far, or None while any thread is running, in disk sleep or waiting
    /// for the tracer. The same number twice in a row means that the program is idle.
    pub fn activity(&self) -> Option<u64> {
        let is_busy = |thread: &Tracee| {
            thread
                .proc_field("status", "State:")
                .is_some_and(|state| state.starts_with(['R', 'D', 't']))
        };
        (!self.threads.iter().any(is_busy)).then_some(self.interpreter.work)
    }

    /// Opens a region, with every counter at zero.
    pub fn begin(&mut self) {
        self.interpreter.tally.begin(&self.interpreter.options);
        self.interpreter.network.begin();
        self.interpreter.streams = Default::default();
        let is_alive = |pid: &u32| self.threads.contains(&Tracee(Pid::from_raw(*pid as i32)));
        self.interpreter.sqlite_users.0.retain(|pid, _| is_alive(pid));
        self.interpreter.mappings.forget_unmapped(self.threads.iter().copied());
    }

    /// Closes the region and returns its counts.
    pub fn end(&mut self) -> Observed {
        let mut observed = self.interpreter.tally.end(&self.interpreter.mappings);
        self.interpreter.network.end(&mut observed);
        observed.sqlite_users = self.interpreter.sqlite_users.0.clone();
        self.unreliable_because
            .as_ref()
            .map_or(observed, |reason| self.interpreter.options.all_absent(reason))
    }

    /// Counts a new process, but not a new thread, on the first of its two reports.
    fn announce(&mut self, child: Tracee) {
        if self.announced_once.remove(&child) {
            return;
        }
        self.announced_once.insert(child);
        self.interpreter.work += 1;
        if child.process() == Some(child.0.as_raw() as u32) {
            self.interpreter.tally.spawn(child);
        }
    }

    /// Handles a seccomp stop, which comes before the kernel runs the call.
    fn on_entry(&mut self, tracee: Tracee) {
        let (arguments, index) = match tracee.syscall_info() {
            Ok(info) => info.entry(),
            Err(Errno::ESRCH) => return,
            Err(_) => {
                return self.mark_unreliable(
                    "observing needs Linux 5.3 or later; upgrade the kernel".into(),
                );
            }
        };
        let Some((_, kind)) = SYSCALLS.get(index) else {
            return self.mark_unreliable(
                "a 32-bit program ran, whose calls cannot be read; use a 64-bit build".into(),
            );
        };
        if self.watcher.is_some() {
            self.in_flight.insert(tracee, InFlight::WatchedOpen);
            return;
        }
        match self.interpreter.enter(tracee, *kind, arguments) {
            Ok(call) => self.in_flight.extend(call.map(|call| (tracee, call))),
            Err(cause) => self.on_failure(&cause),
        }
    }

    fn on_exit(&mut self, tracee: Tracee) {
        let (Some(call), Ok(info)) = (self.in_flight.remove(&tracee), tracee.syscall_info()) else {
            return;
        };
        let handled = match &mut self.watcher {
            Some(watcher) => u64::try_from(info.returned())
                .map_or(Ok(()), |descriptor| watcher.opened(tracee, descriptor)),
            None => self.interpreter.exit(tracee, call, info.returned(), &self.threads),
        };
        if let Err(cause) = handled {
            self.on_failure(&cause);
        }
    }

    /// Handles a failure to inspect a call. Only a denied permission hides anything: a bad
    /// descriptor or address makes the program's own call fail too.
    fn on_failure(&mut self, cause: &io::Error) {
        if cause.kind() == io::ErrorKind::PermissionDenied {
            self.mark_unreliable("a process made itself undumpable, which hides its calls; count in a worker instead".into());
        }
    }

    fn mark_unreliable(&mut self, reason: String) {
        if let Some(watcher) = &mut self.watcher {
            watcher.log(Sighting::Gap(reason.clone()));
        }
        self.unreliable_because.get_or_insert(reason);
    }
}
