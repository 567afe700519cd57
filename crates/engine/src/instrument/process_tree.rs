//! The processes below a supervisor, from /proc.

use std::fs::{read_dir, read_to_string};
use std::time::{Duration, Instant};

/// A thread that passes work to another is briefly asleep, so one look would not do.
const IDLE_LOOKS: usize = 3;
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);

pub(super) struct Process {
    pub pid: u32,
    pub parent: u32,
}

/// Parents come before their children.
pub(super) fn descendants(root: u32) -> Vec<Process> {
    let mut found = children(root);
    let mut visited = 0;
    while let Some(next) = found.get(visited) {
        found.extend(children(next.pid));
        visited += 1;
    }
    found
}

/// The descendants that have not exited.
pub(super) fn alive(root: u32) -> Vec<u32> {
    let pids = descendants(root).into_iter().map(|process| process.pid);
    pids.filter(|pid| thread_states(*pid).any(|state| !matches!(state, 'Z' | 'X'))).collect()
}

/// Waits until no thread below `root` is running or waiting for a disk. False if `limit` passes.
pub(super) fn wait_until_idle(root: u32, limit: Duration) -> bool {
    let (began, mut idle_looks) = (Instant::now(), 0);
    while idle_looks < IDLE_LOOKS {
        let mut states = descendants(root).into_iter().flat_map(|it| thread_states(it.pid));
        let is_busy = states.any(|state| matches!(state, 'R' | 'D'));
        if is_busy && (began.elapsed() > limit || evidence_process::interrupt::requested()) {
            return false;
        }
        idle_looks = if is_busy { 0 } else { idle_looks + 1 };
        std::thread::sleep(BETWEEN_LOOKS);
    }
    true
}

/// Each thread lists only the children that it started itself.
fn children(parent: u32) -> Vec<Process> {
    let listed: String = of_each_thread(parent, "children").collect();
    listed.split_whitespace().flat_map(str::parse).map(|pid| Process { pid, parent }).collect()
}

fn thread_states(pid: u32) -> impl Iterator<Item = char> {
    of_each_thread(pid, "stat").filter_map(|stat| stat.rsplit_once(") ")?.1.chars().next())
}

fn of_each_thread(pid: u32, file: &'static str) -> impl Iterator<Item = String> {
    let threads = read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.flat_map(move |thread| read_to_string(thread.path().join(file)))
}
