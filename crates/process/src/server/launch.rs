//! Starting one job and timing it from `exec` to exit.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};

use evidence_observe::{Observer, SeccompFilter};
use nix::errno::Errno;
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{ForkResult, Pid, fork};

use super::exec::Image;
use super::{descendants, tracing};
use crate::job::{Ended, Role};

const UNTRACED: i32 = 0;
/// The child waits, because a filter with no tracer would fail its calls.
const ATTACHING: i32 = 1;
const TRACED: i32 = 2;
const FILTER_REFUSED: i32 = 3;

/// Memory that the child writes between `fork` and `exec`, and that we read afterwards.
struct Shared {
    started_ns: AtomicU64,
    errno: AtomicI32,
    /// One of the constants above.
    tracing: AtomicI32,
}

pub(super) struct Launcher {
    shared: &'static Shared,
    /// Our own peak memory, when last read.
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
            libc::mmap(std::ptr::null_mut(), size_of::<Shared>(), access, sharing, -1, 0)
        };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the page is aligned, never unmapped, and zeroed, which is a valid `Shared`.
        let shared = unsafe { &*page.cast::<Shared>() };
        Ok(Self { shared, own_peak_bytes: Cell::new(0) })
    }

    /// A child that borrows our memory until `exec` starts far more cheaply than a copy, but it
    /// inherits our peak. So only a repeat does, and a peak that may be ours then reads zero.
    pub fn run(&self, image: &Image, is_repeat: bool) -> io::Result<Ended> {
        let (stdin, filter) = (
            image.open_stdin()?,
            tracing::with(|observer| SeccompFilter::build(observer.options())),
        );
        self.shared.errno.store(0, SeqCst);
        self.shared.started_ns.store(now_ns(), SeqCst);
        self.shared.tracing.store(if filter.is_some() { ATTACHING } else { UNTRACED }, SeqCst);
        let mut group = descendants::group();
        let borrows = is_repeat && filter.is_none() && cfg!(target_os = "linux");
        let child = start_child(borrows, || self.become_job(image, &stdin, filter.as_ref()))?;
        *group = Some(child);
        descendants::IS_WAITING.store(true, SeqCst);
        drop(group);
        let waited = match tracing::with(|observer| observer.attach(child)) {
            Some(is_attached) => {
                self.shared.tracing.store(if is_attached { TRACED } else { UNTRACED }, SeqCst);
                self.follow(child, image.role == Role::Hook)
            }
            None => wait_for(child),
        };
        descendants::IS_WAITING.store(false, SeqCst);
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
            peak_rss_bytes: if borrows && self.may_be_own(peak) { 0 } else { peak },
            left_running: false,
        })
    }

    /// `getrusage` would not do, since it includes what we inherited from the engine.
    fn may_be_own(&self, peak_bytes: u64) -> bool {
        if peak_bytes > self.own_peak_bytes.get() {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let after = status.split_once("VmHWM:").unwrap_or_default().1;
            let kib = after.split_whitespace().next().and_then(|kib| kib.parse::<u64>().ok());
            // The kernel's two figures come from counters that can lag by a few hundred pages.
            self.own_peak_bytes.set(kib.map_or(u64::MAX, |kib| (kib + 1024) * 1024));
        }
        peak_bytes <= self.own_peak_bytes.get()
    }

    /// Serves the observer until the child ends or, for a server that puts itself in the
    /// background, until all its descendants have.
    fn follow(&self, child: Pid, to_the_last: bool) -> io::Result<Ending> {
        // Among file calls, the next stop usually comes sooner than a sleeping processor wakes.
        let is_worth_polling = tracing::with(|observer| observer.options().files) == Some(true)
            && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        let polls = if is_worth_polling { 200 } else { 0 };
        let mut ending = None;
        while ending.is_none() || to_the_last {
            let polled =
                (0..polls).find_map(|_| wait_any(Observer::WAIT_FLAGS | libc::WNOHANG).transpose());
            let (pid, (status, usage)) =
                match polled.or_else(|| wait_any(Observer::WAIT_FLAGS).transpose()) {
                    Some(Ok(next)) => next,
                    Some(Err(cause)) => return ending.ok_or(cause),
                    None => continue,
                };
            tracing::with(|observer| {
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

    fn become_job(&self, image: &Image, stdin: &File, filter: Option<&SeccompFilter>) -> ! {
        if image.arrange(stdin) {
            while self.shared.tracing.load(SeqCst) == ATTACHING {
                std::thread::yield_now();
            }
            if self.shared.tracing.load(SeqCst) == TRACED
                && !filter.is_some_and(SeccompFilter::install)
            {
                self.shared.tracing.store(FILTER_REFUSED, SeqCst);
            }
            self.shared.started_ns.store(now_ns(), SeqCst);
            image.execute();
        }
        self.shared.errno.store(Errno::last_raw(), SeqCst);
        // SAFETY: leaves without running the parent's destructors or exit handlers.
        unsafe { libc::_exit(127) }
    }
}

/// `in_child` must end in `exec` or `_exit`, and make only async-signal-safe calls.
fn start_child(borrows_memory: bool, in_child: impl Fn() -> isize) -> nix::Result<Pid> {
    if borrows_memory {
        #[cfg(target_os = "linux")]
        {
            use nix::sched::{CloneFlags, clone};
            let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
            let mut stack = [0; 64 << 10];
            // SAFETY: this thread sleeps until the child has left our memory. The child writes
            // only atomics, errno and its own stack, of which it needs a few kilobytes.
            return unsafe { clone(Box::new(in_child), &mut stack, flags, Some(libc::SIGCHLD)) };
        }
    }
    // SAFETY: the child makes only async-signal-safe calls before `exec` or `_exit`.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => std::process::exit(in_child() as i32),
    }
}

/// Also reaps the orphans that end meanwhile, so that they do not linger as zombies.
fn wait_for(child: Pid) -> io::Result<Ending> {
    loop {
        if let Some((_, ending)) = wait_any(0)?.filter(|(pid, _)| *pid == child) {
            return Ok(ending);
        }
    }
}

/// A status as `wait` gives it, with the resources used.
type Ending = (i32, libc::rusage);

/// None when there is no news yet.
fn wait_any(flags: i32) -> io::Result<Option<(Pid, Ending)>> {
    // SAFETY: `rusage` is plain numbers, for which zero is valid.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to live local values.
    match Errno::result(unsafe { libc::wait4(-1, &mut status, flags, &mut usage) }) {
        Ok(0) | Err(Errno::EINTR) => Ok(None),
        other => Ok(Some((Pid::from_raw(other?), (status, usage)))),
    }
}
