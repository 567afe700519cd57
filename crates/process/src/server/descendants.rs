//! Ending everything that a job started.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// How long a process has between TERM and KILL.
const GRACE: Duration = Duration::from_secs(1);
/// A process that is stuck in the kernel cannot be ended, and must not hold us for ever.
const GIVE_UP: Duration = Duration::from_secs(10);

/// The latest job's process group. Holding the lock keeps a job from starting during the end.
static GROUP: Mutex<Option<Pid>> = Mutex::new(None);

/// While the main thread waits for a job, only it may reap: it must see a traced job's stops.
pub(super) static IS_WAITING: AtomicBool = AtomicBool::new(false);

pub(super) fn group() -> MutexGuard<'static, Option<Pid>> {
    GROUP.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes orphaned descendants our children, and ends them all if we are told to stop.
pub(super) fn adopt(lifeline: UnixStream) -> std::io::Result<()> {
    let lifeline = &*Box::leak(Box::new(lifeline));
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        let cut = move || drop(lifeline.shutdown(Shutdown::Read));
        // SAFETY: the handler makes only an async-signal-safe call.
        unsafe { signal_hook::low_level::register(signal, cut) }?;
    }
    Ok(())
}

/// Reaps the children that have ended, and tells whether any is left.
pub(super) fn remain() -> bool {
    if IS_WAITING.load(Ordering::SeqCst) {
        return true;
    }
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return true,
            Err(nix::Error::ECHILD) => return false,
            _ => {}
        }
    }
}

/// Where orphans are not handed to us, only the job's process group shows that some are left.
pub(super) fn group_lives() -> bool {
    !cfg!(target_os = "linux") && group().is_some_and(|group| killpg(group, None).is_ok())
}

pub(super) fn end_strays() {
    end(*group(), Duration::ZERO);
}

pub(super) fn end_all_and_exit() -> ! {
    let group = group();
    end(*group, GRACE);
    std::process::exit(0)
}

fn end(group: Option<Pid>, grace: Duration) {
    let signal_all = |signal| {
        // Only Linux hands orphans to us. Elsewhere the group is all that we can reach.
        if let Some(group) = group.filter(|_| !cfg!(target_os = "linux")) {
            let _ = killpg(group, signal);
        }
        if remain() {
            for pid in all() {
                let _ = kill(pid, signal);
            }
        }
    };
    let start = Instant::now();
    if !grace.is_zero() {
        signal_all(Signal::SIGTERM);
        while remain() && start.elapsed() < grace {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    signal_all(Signal::SIGKILL);
    while remain() && start.elapsed() < GIVE_UP {
        std::thread::sleep(Duration::from_millis(1));
        signal_all(Signal::SIGKILL);
    }
}

/// Every process below this one.
fn all() -> Vec<Pid> {
    let with_parent = |entry: std::fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        Some((pid, str::from_utf8(after_name).ok()?.split(' ').nth(2)?.parse::<i32>().ok()?))
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes: Vec<(i32, i32)> = entries.filter_map(with_parent).collect();
    let mut family = vec![Pid::this().as_raw()];
    let mut visited = 0;
    while let Some(&parent) = family.get(visited) {
        family.extend(processes.iter().filter(|it| it.1 == parent).map(|it| it.0));
        visited += 1;
    }
    family[1..].iter().map(|pid| Pid::from_raw(*pid)).collect()
}
