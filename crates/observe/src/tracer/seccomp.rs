//! The seccomp filter: a BPF program with which the kernel decides which system calls stop for the
//! tracer.

use evidence_harness::spec::Call;
use libc::{sock_filter, sock_fprog};

use super::sqlite_users;
use super::syscalls::{SYSCALLS, SyscallKind};
use crate::TraceOptions;

/// Whether a call can affect a socket. Calls that take a file offset fail on sockets, so they need
/// no stop when files are not counted.
fn reaches_sockets(number: i64, kind: SyscallKind) -> bool {
    let at_offset = [libc::SYS_pwrite64, libc::SYS_preadv, libc::SYS_pwritev];
    matches!(
        kind,
        SyscallKind::Transfer(..)
            | SyscallKind::Receive(..)
            | SyscallKind::Copy(..)
            | SyscallKind::Connect
            | SyscallKind::Accept
    ) && !at_offset.contains(&number)
}

/// Reported instead of an index for a call of another architecture, such as one from a 32-bit
/// program, whose system call numbers we do not know.
const FOREIGN_ARCH: u32 = 0xffff;
const AUDIT_ARCH: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// Causes a seccomp stop at each traced system call, and passes its index in `SYSCALLS` to the
/// tracer.
pub struct SeccompFilter(Vec<sock_filter>);

impl SeccompFilter {
    pub fn build(options: &TraceOptions) -> Self {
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
            answer(SECCOMP_RET_TRACE | FOREIGN_ARCH),
            load(std::mem::offset_of!(libc::seccomp_data, nr)),
            // I/O through io_uring bypasses the traced calls. When it appears to be missing,
            // runtimes fall back to ordinary calls, which we can see.
            unless_equal(libc::SYS_io_uring_setup, 1),
            answer(SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        ];
        let is_traced = |&(number, kind): &(i64, SyscallKind)| match options.watch {
            Some(_) => matches!(kind, SyscallKind::OnPaths(Call::Open, _)),
            None => {
                options.files
                    || reaches_sockets(number, kind)
                    || matches!(kind, SyscallKind::ReadAt)
            }
        };
        for (index, (number, kind)) in (0..).zip(&*SYSCALLS).filter(|(_, call)| is_traced(call)) {
            let stop = answer(SECCOMP_RET_TRACE | index);
            let argument = |at: usize| {
                load(std::mem::offset_of!(libc::seccomp_data, args) + at * size_of::<u64>())
            };
            if matches!(kind, SyscallKind::ReadAt) && !options.files {
                let unless_header = unless_equal(sqlite_users::HEADER_BYTES.into(), 1);
                program.extend([
                    unless_equal(*number, 4),
                    argument(2),
                    unless_header,
                    stop,
                    answer(SECCOMP_RET_ALLOW),
                ]);
            } else if let SyscallKind::Map = kind {
                let if_anonymous =
                    step(BPF_JMP | BPF_JSET | BPF_K, libc::MAP_ANONYMOUS as u32, 1, 0);
                program.extend([
                    unless_equal(*number, 4),
                    argument(3),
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

    /// Installs the filter in the calling process, and returns whether that worked. Call it in the
    /// child once the tracer has attached. It does not allocate, so it is safe after `fork`.
    pub fn install(&self) -> bool {
        let program = sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        // SAFETY: the kernel only copies the program, which lives for the length of the call.
        nix::sys::prctl::set_no_new_privs().is_ok()
            && unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) } == 0
    }
}
