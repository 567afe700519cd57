//! The system calls that are traced, and where each keeps the arguments that matter.

use evidence_harness::spec::Call;

/// Which arguments make up a path: the index of the directory descriptor (the `dirfd` of the `*at`
/// calls), if there is one, and the index of the path string.
#[derive(Clone, Copy)]
pub(super) struct PathArgument(pub Option<usize>, pub usize);

/// What the second argument of a read or write call points to.
#[derive(Clone, Copy)]
pub(super) enum BufferLayout {
    /// The bytes themselves.
    Flat,
    /// An array of `iovec`.
    Vectors,
    /// A `msghdr`.
    Message,
    /// An array of `mmsghdr`. The call returns a number of messages, not of bytes.
    Messages,
}

#[derive(Clone, Copy)]
pub(super) enum SyscallKind {
    OnPaths(Call, &'static [PathArgument]),
    /// Acts on the file descriptor in the first argument.
    OnDescriptor(Call),
    /// A sync that names no file.
    SyncAll,
    /// Syncs the file that is mapped at the address in the first argument.
    SyncMapped,
    /// Reads or writes the file descriptor in the first argument.
    Transfer(Call, BufferLayout),
    /// Reads a socket. Holds the argument index of its flags.
    Receive(BufferLayout, usize),
    /// Reads a file at an offset.
    ReadAt,
    /// Copies within the kernel, as `sendfile` does. Holds the argument indices of the source and
    /// destination descriptors.
    Copy(usize, usize),
    Connect,
    Accept,
    Map,
    /// Submits requests of Linux AIO.
    Submit,
}

const FIRST: &[PathArgument] = &[PathArgument(None, 0)];
const AT: &[PathArgument] = &[PathArgument(Some(0), 1)];
const BOTH_AT: &[PathArgument] = &[PathArgument(Some(0), 1), PathArgument(Some(2), 3)];

/// The number and kind of each traced system call.
pub(super) static SYSCALLS: std::sync::LazyLock<Vec<(i64, SyscallKind)>> =
    std::sync::LazyLock::new(|| {
        use {BufferLayout::*, Call::*, SyscallKind::*, libc::*};
        // The libc crate does not define these numbers on every target.
        const SYNC_FILE_RANGE: i64 = if cfg!(target_arch = "x86_64") { 277 } else { 84 };
        const SENDFILE: i64 = if cfg!(target_arch = "x86_64") { 40 } else { 71 };
        const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
        let families: &[(SyscallKind, &[i64])] = &[
            (Transfer(Read, Flat), &[SYS_read]),
            (ReadAt, &[SYS_pread64]),
            (Receive(Flat, 3), &[SYS_recvfrom]),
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
            (SyncAll, &[SYS_sync]),
            (SyncMapped, &[SYS_msync]),
            (Transfer(Read, Vectors), &[SYS_readv, SYS_preadv, SYS_preadv2]),
            (Transfer(Write, Vectors), &[SYS_writev, SYS_pwritev, SYS_pwritev2]),
            (Receive(Message, 2), &[SYS_recvmsg]),
            (Transfer(Write, Message), &[SYS_sendmsg]),
            (Receive(Messages, 3), &[SYS_recvmmsg]),
            (Transfer(Write, Messages), &[SYS_sendmmsg]),
            (Copy(1, 0), &[SENDFILE]),
            (Copy(0, 2), &[SYS_copy_file_range, SYS_splice]),
            (Connect, &[SYS_connect]),
            (Accept, &[SYS_accept, SYS_accept4]),
            (Map, &[SYS_mmap]),
            (Submit, &[SYS_io_submit]),
        ];
        #[cfg(target_arch = "x86_64")]
        let older: &[(SyscallKind, &[i64])] = &[
            (OnPaths(Open, FIRST), &[SYS_open, SYS_creat]),
            (OnPaths(Stat, FIRST), &[SYS_stat, SYS_lstat, SYS_access, SYS_readlink]),
            (OnPaths(Rename, &[PathArgument(None, 0), PathArgument(None, 1)]), &[SYS_rename]),
            (OnPaths(Remove, FIRST), &[SYS_unlink, SYS_rmdir]),
            (OnDescriptor(List), &[SYS_getdents]),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let older: &[(SyscallKind, &[i64])] = &[(OnPaths(Open, FIRST), &[])];
        families
            .iter()
            .chain(older)
            .flat_map(|(kind, numbers)| numbers.iter().map(|number| (*number, *kind)))
            .collect()
    });
