//! Finds, reaps and kills every process that a job started.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// How long a process has between SIGTERM and SIGKILL.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// When to stop waiting. A process in uninterruptible sleep survives even SIGKILL, and must not
/// keep the supervisor alive for ever.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// The process group of the latest job. The lock is held while starting a job and while killing, so
/// that no job can start during a shutdown.
static JOB_GROUP: Mutex<Option<Pid>> = Mutex::new(None);

/// Set while the main thread waits for a job. No other thread may reap then, because it would
/// consume the ptrace stops that the main thread must handle.
pub(super) static MAIN_THREAD_IS_WAITING: AtomicBool = AtomicBool::new(false);

pub(super) fn group() -> MutexGuard<'static, Option<Pid>> {
    JOB_GROUP.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes this process a subreaper on Linux, so that orphaned descendants become its children and
/// not init's. Also makes SIGTERM, SIGINT and SIGHUP shut down the watchdog socket, so that the
/// watchdog thread kills every descendant.
pub(super) fn become_subreaper(watchdog: UnixStream) -> std::io::Result<()> {
    let watchdog = &*Box::leak(Box::new(watchdog));
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        let cut = move || drop(watchdog.shutdown(Shutdown::Read));
        // SAFETY: the handler makes only an async-signal-safe call.
        unsafe { signal_hook::low_level::register(signal, cut) }?;
    }
    Ok(())
}

/// Reaps the children that have exited, and returns whether any is still alive.
pub(super) fn any_remain() -> bool {
    if MAIN_THREAD_IS_WAITING.load(Ordering::SeqCst) {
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

/// Only Linux has subreapers. Elsewhere, the job's process group is the only sign that orphans are
/// still running. Always false on Linux.
pub(super) fn job_group_is_alive() -> bool {
    !cfg!(target_os = "linux") && group().is_some_and(|group| killpg(group, None).is_ok())
}

/// Kills whatever a finished job left running, with no grace period.
pub(super) fn kill_leftovers() {
    terminate(*group(), Duration::ZERO);
}

pub(super) fn terminate_all_and_exit() -> ! {
    let group = group();
    terminate(*group, GRACE_PERIOD);
    std::process::exit(0)
}

fn terminate(group: Option<Pid>, grace: Duration) {
    let signal_all = |signal| {
        // Without a subreaper, the process group is the only way to reach orphans.
        if let Some(group) = group.filter(|_| !cfg!(target_os = "linux")) {
            let _ = killpg(group, signal);
        }
        if any_remain() {
            for pid in list_descendants() {
                let _ = kill(pid, signal);
            }
        }
    };
    let start = Instant::now();
    if !grace.is_zero() {
        signal_all(Signal::SIGTERM);
        while any_remain() && start.elapsed() < grace {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    signal_all(Signal::SIGKILL);
    while any_remain() && start.elapsed() < KILL_TIMEOUT {
        std::thread::sleep(Duration::from_millis(1));
        signal_all(Signal::SIGKILL);
    }
}

/// Every descendant of this process, found from the parent ids in /proc.
fn list_descendants() -> Vec<Pid> {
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
