//! Reading the memory of a tree of processes from /proc.

use std::fs::read_to_string;

use crate::instrument::process_tree::{Process, descendants};

/// The kernel's flag for a process that has forked and not yet called `exec`.
const PF_FORKNOEXEC: u64 = 0x40;

/// What the processes below `root` hold now, in bytes, with a page that they share counted once.
/// None if there are fewer than two, if they cannot exceed `known_peak`, or if the tree changed in a
/// way that would distort the sum.
pub(super) fn held_together(root: u32, known_peak: u64) -> Option<u64> {
    let processes = descendants(root);
    if processes.len() < 2 {
        return None;
    }
    // A zombie has no memory. A vforked child has its parent's until `exec`, and a plain fork of
    // the supervisor is not the program yet.
    let members = processes.iter().filter_map(|process| {
        let (was_forked, resident) = (has_not_executed(process.pid)?, resident(process.pid)?);
        let is_borrowed = was_forked && (process.parent == root || shares_address_space(process));
        (!is_borrowed).then_some((process.pid, was_forked, resident))
    });
    let members: Vec<_> = members.collect();
    // Walking page tables is the costly part, and the resident sizes give a cheap upper bound.
    if members.iter().map(|(.., resident)| resident.total).sum::<u64>() <= known_peak {
        return None;
    }
    let (mut anonymous, mut file_shares) = (0, 0);
    for (pid, _, resident) in &members {
        // The proportional set size divides each page between the processes that map it. It is
        // hidden for a process that is not dumpable, whose resident size has to do.
        let shares = read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap_or_default();
        let own = bytes(&shares, "Pss_Anon:").zip(bytes(&shares, "Pss_Shmem:"));
        anonymous += own.map_or(resident.total - resident.of_files, |(anon, shared)| anon + shared);
        file_shares += bytes(&shares, "Pss_File:").unwrap_or(0);
    }
    // When a process exits or calls `exec`, the others' shares grow, and pages would count twice.
    let is_unchanged = members.iter().all(|(pid, was_forked, _)| {
        has_not_executed(*pid) == Some(*was_forked) && resident(*pid).is_some()
    });
    // Libraries are also shared with programs outside the tree, which shrinks the shares of files.
    // The tree holds at least as much of them as its largest member does.
    let files = members.iter().map(|(.., resident)| resident.of_files).fold(file_shares, u64::max);
    is_unchanged.then_some(anonymous + files)
}

/// The largest peak that any one process below `root` has had.
pub(super) fn largest_own_peak(root: u32) -> u64 {
    let peak = |process: &Process| bytes(&status(process.pid)?, "VmHWM:");
    descendants(root).iter().filter_map(peak).max().unwrap_or(0)
}

#[derive(Clone, Copy, PartialEq)]
struct Resident {
    total: u64,
    of_files: u64,
}

fn resident(pid: u32) -> Option<Resident> {
    let status = status(pid)?;
    let (total, of_files) = (bytes(&status, "VmRSS:")?, bytes(&status, "RssFile:")?);
    Some(Resident { total: total.max(of_files), of_files })
}

/// A program's name need not be UTF-8.
fn read_lossily(pid: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/{file}")).ok()?).into())
}

fn status(pid: u32) -> Option<String> {
    read_lossily(pid, "status")
}

fn has_not_executed(pid: u32) -> Option<bool> {
    let stat = read_lossily(pid, "stat")?;
    // The flags are the seventh field after the name, which is in brackets and may hold anything.
    let flags: u64 = stat.rsplit(')').next()?.split_whitespace().nth(6)?.parse().ok()?;
    Some(flags & PF_FORKNOEXEC != 0)
}

/// A line such as `VmRSS:   1024 kB`, in bytes.
fn bytes(text: &str, key: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(key))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

fn shares_address_space(process: &Process) -> bool {
    #[cfg(target_os = "linux")]
    {
        const KCMP_VM: libc::c_int = 1;
        // SAFETY: `kcmp` only compares two kernel objects, and is passed no memory.
        let order =
            unsafe { libc::syscall(libc::SYS_kcmp, process.pid, process.parent, KCMP_VM, 0, 0) };
        if order >= 0 {
            return order == 0;
        }
    }
    // Containers often forbid `kcmp`. Two address spaces hardly ever have the very same size.
    resident(process.pid) == resident(process.parent)
}
