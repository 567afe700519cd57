//! Starts one job, and times it from just before exec until it exits.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};

use evidence_observe::{Observer, SeccompFilter};
use nix::errno::Errno;
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{ForkResult, Pid, fork};

use super::exec::PreparedExec;
use super::{descendants, tracing};
use crate::job::{Ended, Role};

const UNTRACED: i32 = 0;
/// The child waits in this state until the tracer has attached, because a seccomp filter with no
/// tracer would make the filtered calls fail.
const ATTACHING: i32 = 1;
const TRACED: i32 = 2;
const FILTER_REFUSED: i32 = 3;

/// Lives in shared memory, so that the child can report to us between fork and exec.
struct ChildState {
    started_ns: AtomicU64,
    errno: AtomicI32,
    /// One of the constants above.
    tracing: AtomicI32,
}

pub(super) struct Launcher {
    shared: &'static ChildState,
    /// The supervisor's own peak RSS when it was last read, plus a margin.
    own_peak_bytes: Cell<u64>,
}

fn now_ns() -> u64 {
    let now = clock_gettime(ClockId::CLOCK_MONOTONIC);
    now.map_or(0, |now| std::time::Duration::from(now).as_nanos() as u64)
}

impl Launcher {
    pub fn new() -> io::Result<Self> {
        let (access, sharing) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: asks for a fresh mapping, which touches no existing memory.
        let page = unsafe {
            libc::mmap(std::ptr::null_mut(), size_of::<ChildState>(), access, sharing, -1, 0)
        };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the page is aligned, never unmapped, and zeroed, which is a valid `ChildState`.
        let shared = unsafe { &*page.cast::<ChildState>() };
        Ok(Self { shared, own_peak_bytes: Cell::new(0) })
    }

    /// Runs the job until it exits.
    ///
    /// vfork is much faster than fork, but a vforked child shares our memory until exec, so its
    /// peak RSS may be ours. We use vfork only when a job is repeated, and then report a peak no
    /// higher than our own as zero.
    pub fn run(&self, prepared: &PreparedExec, is_repeat: bool) -> io::Result<Ended> {
        let (stdin, filter) = (
            prepared.open_stdin()?,
            tracing::with_observer(|observer| SeccompFilter::build(observer.options())),
        );
        self.shared.errno.store(0, SeqCst);
        self.shared.started_ns.store(now_ns(), SeqCst);
        self.shared.tracing.store(if filter.is_some() { ATTACHING } else { UNTRACED }, SeqCst);
        let mut group = descendants::group();
        let use_vfork = is_repeat && filter.is_none() && cfg!(target_os = "linux");
        let child =
            start_child(use_vfork, || self.exec_in_child(prepared, &stdin, filter.as_ref()))?;
        *group = Some(child);
        descendants::MAIN_THREAD_IS_WAITING.store(true, SeqCst);
        drop(group);
        let waited = match tracing::with_observer(|observer| observer.attach(child)) {
            Some(is_attached) => {
                self.shared.tracing.store(if is_attached { TRACED } else { UNTRACED }, SeqCst);
                self.trace(child, prepared.role == Role::Hook && !tracing::is_watching())
            }
            None => wait_for(child),
        };
        descendants::MAIN_THREAD_IS_WAITING.store(false, SeqCst);
        let (status, usage) = waited?;
        let wall_ns = now_ns().saturating_sub(self.shared.started_ns.load(SeqCst));
        if let errno @ 1.. = self.shared.errno.load(SeqCst) {
            let cause = io::Error::from_raw_os_error(errno);
            return Err(io::Error::other(format!("{cause}; if it is a script, check its #! line")));
        }
        let ns =
            |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
        let rss_unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        let peak = usage.ru_maxrss as u64 * rss_unit;
        Ok(Ended {
            status,
            wall_ns,
            user_ns: ns(usage.ru_utime),
            system_ns: ns(usage.ru_stime),
            peak_rss_bytes: if use_vfork && self.may_be_own_peak(peak) { 0 } else { peak },
            left_running: false,
        })
    }

    /// Whether a child's peak RSS could be ours. Ours is read from `VmHWM`, because `getrusage`
    /// includes the peak that we inherited from the process that started us.
    fn may_be_own_peak(&self, peak_bytes: u64) -> bool {
        if peak_bytes > self.own_peak_bytes.get() {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let after = status.split_once("VmHWM:").unwrap_or_default().1;
            let kib = after.split_whitespace().next().and_then(|kib| kib.parse::<u64>().ok());
            // Add 1 MiB: `VmHWM` and `ru_maxrss` come from counters that can lag by a few hundred
            // pages.
            self.own_peak_bytes.set(kib.map_or(u64::MAX, |kib| (kib + 1024) * 1024));
        }
        peak_bytes <= self.own_peak_bytes.get()
    }

    /// Passes every wait status to the tracer until the child exits. With `until_all_exit`, goes on
    /// until all descendants have too, which is needed for a server that daemonises.
    fn trace(&self, child: Pid, until_all_exit: bool) -> io::Result<WaitResult> {
        // When file calls are traced, the next seccomp stop usually comes sooner than a sleeping
        // CPU wakes up. So poll for a while before blocking, if there is a spare core.
        let is_worth_polling = tracing::with_observer(|observer| observer.options().files)
            == Some(true)
            && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        let polls = if is_worth_polling { 200 } else { 0 };
        let mut ending = None;
        while ending.is_none() || until_all_exit {
            let polled =
                (0..polls).find_map(|_| wait_any(Observer::WAIT_FLAGS | libc::WNOHANG).transpose());
            let (pid, (status, usage)) =
                match polled.or_else(|| wait_any(Observer::WAIT_FLAGS).transpose()) {
                    Some(Ok(next)) => next,
                    Some(Err(cause)) => return ending.ok_or(cause),
                    None => continue,
                };
            tracing::with_observer(|observer| {
                if self.shared.tracing.load(SeqCst) == FILTER_REFUSED {
                    observer.filter_refused();
                }
                observer.on_status(pid, status);
            });
            if pid == child && !libc::WIFSTOPPED(status) {
                ending = Some((status, usage));
            }
        }
        ending.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn exec_in_child(
        &self,
        prepared: &PreparedExec,
        stdin: &File,
        filter: Option<&SeccompFilter>,
    ) -> ! {
        if prepared.set_up_child(stdin) {
            while self.shared.tracing.load(SeqCst) == ATTACHING {
                std::thread::yield_now();
            }
            if self.shared.tracing.load(SeqCst) == TRACED
                && !filter.is_some_and(SeccompFilter::install)
            {
                self.shared.tracing.store(FILTER_REFUSED, SeqCst);
            }
            self.shared.started_ns.store(now_ns(), SeqCst);
            prepared.execute();
        }
        self.shared.errno.store(Errno::last_raw(), SeqCst);
        // SAFETY: leaves without running the parent's destructors or exit handlers.
        unsafe { libc::_exit(127) }
    }
}

/// Goes on tracing what a watched job left running, such as the database that a set-up step
/// started, until it has exited. With `WNOHANG`, handles only the stops that are waiting. Returns
/// whether anything still runs.
pub(super) fn trace_leftovers(flags: i32) -> bool {
    descendants::MAIN_THREAD_IS_WAITING.store(true, SeqCst);
    let any_remain = loop {
        match wait_any(Observer::WAIT_FLAGS | flags) {
            Ok(Some((pid, (status, _)))) => {
                _ = tracing::with_observer(|it| it.on_status(pid, status))
            }
            Ok(None) if flags & libc::WNOHANG != 0 => break true,
            Ok(None) => {}
            Err(_) => break false,
        }
    };
    descendants::MAIN_THREAD_IS_WAITING.store(false, SeqCst);
    any_remain
}

/// Starts a child with fork or vfork. `in_child` must end in `exec` or `_exit`, and make only
/// async-signal-safe calls.
fn start_child(use_vfork: bool, in_child: impl Fn() -> isize) -> nix::Result<Pid> {
    if use_vfork {
        #[cfg(target_os = "linux")]
        {
            use nix::sched::{CloneFlags, clone};
            let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
            let mut stack = [0; 64 << 10];
            // SAFETY: this thread sleeps until the child has called exec or exited. The child
            // writes only atomics, errno and its own stack, of which it needs a few kilobytes.
            return unsafe { clone(Box::new(in_child), &mut stack, flags, Some(libc::SIGCHLD)) };
        }
    }
    // SAFETY: the child makes only async-signal-safe calls before `exec` or `_exit`.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => std::process::exit(in_child() as i32),
    }
}

/// Waits for `child` to exit. Also reaps any orphans that exit meanwhile, so that they do not
/// linger as zombies.
fn wait_for(child: Pid) -> io::Result<WaitResult> {
    loop {
        if let Some((_, ending)) = wait_any(0)?.filter(|(pid, _)| *pid == child) {
            return Ok(ending);
        }
    }
}

/// The raw status and the resource usage from `wait4`.
type WaitResult = (i32, libc::rusage);

/// Calls `wait4` for any child. None if a signal interrupted it, or if `WNOHANG` found nothing.
fn wait_any(flags: i32) -> io::Result<Option<(Pid, WaitResult)>> {
    // SAFETY: `rusage` is plain numbers, for which zero is valid.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to live local values.
    match Errno::result(unsafe { libc::wait4(-1, &mut status, flags, &mut usage) }) {
        Ok(0) | Err(Errno::EINTR) => Ok(None),
        other => Ok(Some((Pid::from_raw(other?), (status, usage)))),
    }
}
