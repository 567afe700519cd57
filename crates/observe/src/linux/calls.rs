//! The system calls that we follow, and the seccomp filter that picks them out.

use evidence_harness::spec::Call;
use libc::{sock_filter, sock_fprog};

use crate::Watch;

/// Where a call's path is: the argument of its folder's descriptor, if any, and of its text.
#[derive(Clone, Copy)]
pub(super) struct PathArgument(pub Option<usize>, pub usize);

/// How a transfer's bytes lie in memory, given by the second argument.
#[derive(Clone, Copy)]
pub(super) enum Buffer {
    Flat,
    Vectors,
    Message,
    /// An array of messages. The call returns how many, not how many bytes.
    Messages,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    OnPaths(Call, &'static [PathArgument]),
    /// On the descriptor in the first argument.
    OnDescriptor(Call),
    /// A sync that names no file.
    SyncAll,
    Transfer(Call, Buffer),
    /// The arguments of the descriptors that it reads and writes.
    Copy(usize, usize),
    Connect,
    Accept,
    Map,
}

const FIRST: &[PathArgument] = &[PathArgument(None, 0)];
const AT: &[PathArgument] = &[PathArgument(Some(0), 1)];
const BOTH_AT: &[PathArgument] = &[PathArgument(Some(0), 1), PathArgument(Some(2), 3)];

pub(super) static CALLS: std::sync::LazyLock<Vec<(i64, Kind)>> = std::sync::LazyLock::new(|| {
    use {Buffer::*, Call::*, Kind::*, libc::*};
    // The libc crate has no name for this one on every target.
    const SYNC_FILE_RANGE: i64 = if cfg!(target_arch = "x86_64") { 277 } else { 84 };
    const SENDFILE: i64 = if cfg!(target_arch = "x86_64") { 40 } else { 71 };
    const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
    let families: &[(Kind, &[i64])] = &[
        (Transfer(Read, Flat), &[SYS_read, SYS_pread64, SYS_recvfrom]),
        (Transfer(Write, Flat), &[SYS_write, SYS_pwrite64, SYS_sendto]),
        (OnPaths(Open, AT), &[SYS_openat, SYS_openat2]),
        (
            OnPaths(Stat, AT),
            &[SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2, SYS_readlinkat],
        ),
        (OnPaths(Rename, BOTH_AT), &[RENAMEAT, SYS_renameat2]),
        (OnPaths(Remove, AT), &[SYS_unlinkat]),
        (OnDescriptor(List), &[SYS_getdents64]),
        (OnDescriptor(Sync), &[SYS_fsync, SYS_fdatasync, SYS_syncfs, SYNC_FILE_RANGE]),
        (SyncAll, &[SYS_sync, SYS_msync]),
        (Transfer(Read, Vectors), &[SYS_readv, SYS_preadv, SYS_preadv2]),
        (Transfer(Write, Vectors), &[SYS_writev, SYS_pwritev, SYS_pwritev2]),
        (Transfer(Read, Message), &[SYS_recvmsg]),
        (Transfer(Write, Message), &[SYS_sendmsg]),
        (Transfer(Read, Messages), &[SYS_recvmmsg]),
        (Transfer(Write, Messages), &[SYS_sendmmsg]),
        (Copy(1, 0), &[SENDFILE]),
        (Copy(0, 2), &[SYS_copy_file_range, SYS_splice]),
        (Connect, &[SYS_connect]),
        (Accept, &[SYS_accept, SYS_accept4]),
        (Map, &[SYS_mmap]),
    ];
    #[cfg(target_arch = "x86_64")]
    let older: &[(Kind, &[i64])] = &[
        (OnPaths(Open, FIRST), &[SYS_open, SYS_creat]),
        (OnPaths(Stat, FIRST), &[SYS_stat, SYS_lstat, SYS_access, SYS_readlink]),
        (OnPaths(Rename, &[PathArgument(None, 0), PathArgument(None, 1)]), &[SYS_rename]),
        (OnPaths(Remove, FIRST), &[SYS_unlink, SYS_rmdir]),
        (OnDescriptor(List), &[SYS_getdents]),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let older: &[(Kind, &[i64])] = &[(OnPaths(Open, FIRST), &[])];
    families
        .iter()
        .chain(older)
        .flat_map(|(kind, numbers)| numbers.iter().map(|number| (*number, *kind)))
        .collect()
});

/// Whether a call can matter to a connection. One that takes an offset fails on a socket.
fn reaches_sockets(number: i64, kind: Kind) -> bool {
    let at_offset = [libc::SYS_pread64, libc::SYS_pwrite64, libc::SYS_preadv, libc::SYS_pwritev];
    matches!(kind, Kind::Transfer(..) | Kind::Copy(..) | Kind::Connect | Kind::Accept)
        && !at_offset.contains(&number)
}

/// What the filter reports for a call of another architecture, whose numbers we do not know.
const FOREIGN: u32 = 0xffff;
const AUDIT_ARCH: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// Stops the caller at each call in [`CALLS`], and tells the tracer its index there.
pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn build(&Watch { files, .. }: &Watch) -> Self {
        use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W};
        use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_TRACE};
        let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
        let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
        let answer = |action: u32| step(BPF_RET | BPF_K, action, 0, 0);
        let unless_equal =
            |value: i64, skip: u8| step(BPF_JMP | BPF_JEQ | BPF_K, value as u32, 0, skip);
        let mut program = vec![
            load(std::mem::offset_of!(libc::seccomp_data, arch)),
            step(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH, 1, 0),
            answer(SECCOMP_RET_TRACE | FOREIGN),
            load(std::mem::offset_of!(libc::seccomp_data, nr)),
            // Without io_uring, runtimes fall back to calls that we can see.
            unless_equal(libc::SYS_io_uring_setup, 1),
            answer(SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        ];
        let calls = (0..).zip(&*CALLS);
        for (index, (number, kind)) in calls.filter(|(_, it)| files || reaches_sockets(it.0, it.1))
        {
            let stop = answer(SECCOMP_RET_TRACE | index);
            if let Kind::Map = kind {
                let flags =
                    load(std::mem::offset_of!(libc::seccomp_data, args) + 3 * size_of::<u64>());
                let if_anonymous =
                    step(BPF_JMP | BPF_JSET | BPF_K, libc::MAP_ANONYMOUS as u32, 1, 0);
                program.extend([
                    unless_equal(*number, 4),
                    flags,
                    if_anonymous,
                    stop,
                    answer(SECCOMP_RET_ALLOW),
                ]);
            } else {
                program.extend([unless_equal(*number, 1), stop]);
            }
        }
        program.push(answer(SECCOMP_RET_ALLOW));
        Self(program)
    }

    /// For the child, once it is traced. It allocates nothing, so it is safe after `fork`.
    pub fn install(&self) -> bool {
        let program = sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        // SAFETY: the kernel only copies the program, which lives for the length of the call.
        nix::sys::prctl::set_no_new_privs().is_ok()
            && unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) } == 0
    }
}
