//! Inspects a traced thread while it is stopped: its system call, its memory and its file
//! descriptors.

use std::ffi::{CString, OsString};
use std::fs;
use std::io::{self, IoSliceMut};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::syscalls::BufferLayout;

const PAGE: u64 = 4096;

/// A traced thread, identified by its thread id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tracee(pub Pid);

/// The kernel's `ptrace_syscall_info`, whose union is kept as plain words.
#[repr(C)]
#[derive(Default)]
pub(super) struct SyscallInfo {
    header: [u64; 3],
    words: [u64; 8],
}

impl SyscallInfo {
    /// At a seccomp stop: the call's arguments, and the data that the seccomp filter returned.
    pub fn entry(&self) -> ([u64; 6], usize) {
        (std::array::from_fn(|at| self.words[1 + at]), self.words[7] as u32 as usize)
    }

    /// At a syscall-exit stop: the call's return value.
    pub fn returned(&self) -> i64 {
        self.words[0] as i64
    }
}

impl Tracee {
    /// Fails if the thread has been killed meanwhile, and before Linux 5.3.
    pub fn syscall_info(self) -> nix::Result<SyscallInfo> {
        const PTRACE_GET_SYSCALL_INFO: u32 = 0x420e;
        let mut info = SyscallInfo::default();
        // SAFETY: the kernel writes at most the size that we pass, into `info`.
        Errno::result(unsafe {
            libc::ptrace(
                PTRACE_GET_SYSCALL_INFO as _,
                self.0.as_raw(),
                size_of::<SyscallInfo>(),
                &raw mut info,
            )
        })?;
        Ok(info)
    }

    /// `request` is `PTRACE_CONT`, `PTRACE_SYSCALL` (which stops again at the call's exit) or
    /// `PTRACE_LISTEN`. `signal` is delivered to the thread unless it is 0.
    pub fn resume(self, request: u32, signal: i32) {
        // SAFETY: these requests pass no memory. A thread that has died makes them fail harmlessly.
        unsafe { libc::ptrace(request as _, self.0.as_raw(), 0usize, signal as usize) };
    }

    pub fn proc_path(self, entry: impl std::fmt::Display) -> String {
        format!("/proc/{}/{entry}", self.0)
    }

    pub fn descriptor_path(self, number: u64) -> String {
        self.proc_path(format_args!("fd/{}", number as i32))
    }

    /// The rest of the line that starts with `name`, in a file under `/proc/PID`.
    pub fn proc_field(self, file: impl std::fmt::Display, name: &str) -> Option<String> {
        let text = fs::read(self.proc_path(file)).ok()?;
        Some(
            String::from_utf8_lossy(&text)
                .lines()
                .find_map(|line| line.strip_prefix(name))?
                .trim()
                .into(),
        )
    }

    /// The id of the thread's process.
    pub fn process(self) -> Option<u32> {
        self.proc_field("status", "Tgid:")?.parse().ok()
    }

    pub fn file_mapped_at(self, address: u64) -> Option<PathBuf> {
        let maps = fs::read(self.proc_path("maps")).ok()?;
        String::from_utf8_lossy(&maps).lines().find_map(|line| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            range.contains(&address).then_some(line[line.find('/')?..].into())
        })
    }

    pub fn read_bytes(self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let remote = [RemoteIoVec { base: address as usize, len: length }];
        let read = process_vm_readv(self.0, &mut [IoSliceMut::new(&mut bytes)], &remote)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// Reads a NUL-terminated string. No read crosses a page boundary, because the next page may
    /// not be mapped.
    pub fn read_path(self, mut address: u64) -> io::Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let piece = self.read_bytes(address, (PAGE - address % PAGE).min(256) as usize)?;
            let end = piece.iter().position(|byte| *byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() || piece.is_empty() {
                break;
            }
            address += piece.len() as u64;
        }
        Ok(OsString::from_vec(text).into())
    }

    pub fn read_words(self, address: u64, count: usize) -> io::Result<Vec<u64>> {
        Ok(self
            .read_bytes(address, count * 8)?
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_ne_bytes)
            .collect())
    }

    /// The total length of an array of `iovec`.
    pub fn length_of_vectors(self, address: u64, count: u64) -> io::Result<u64> {
        let words = self.read_words(address, 2 * count.min(1024) as usize)?;
        Ok(words.into_iter().skip(1).step_by(2).fold(0, u64::saturating_add))
    }

    /// How many bytes a read or write call offered to transfer. None if it transfers whole messages.
    pub fn offered(self, buffer: BufferLayout, arguments: [u64; 6]) -> io::Result<Option<u64>> {
        match buffer {
            BufferLayout::Flat => Ok(Some(arguments[2])),
            BufferLayout::Vectors => self.length_of_vectors(arguments[1], arguments[2]).map(Some),
            BufferLayout::Message => match self.read_words(arguments[1], 4)?[..] {
                [_, _, vectors, count] => self.length_of_vectors(vectors, count).map(Some),
                _ => Ok(None),
            },
            BufferLayout::Messages => Ok(None),
        }
    }

    /// The bytes that a read or write call transferred, given its arguments and its return value.
    pub fn read_payload(
        self,
        buffer: BufferLayout,
        arguments: [u64; 6],
        returned: usize,
    ) -> io::Result<Vec<u8>> {
        let gather = |vectors: u64, count: u64, mut left: usize| -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            for [base, length] in
                self.read_words(vectors, 2 * count.min(1024) as usize)?.as_chunks().0
            {
                let length = left.min(*length as usize);
                bytes.extend(self.read_bytes(*base, length)?);
                left -= length;
            }
            Ok(bytes)
        };
        let message = |address: u64, length: Option<usize>| match self
            .read_words(address, if length.is_some() { 4 } else { 8 })?[..]
        {
            [_, _, vectors, count, ref rest @ ..] => gather(
                vectors,
                count,
                length.or(rest.last().map(|sent| *sent as u32 as usize)).unwrap_or(0),
            ),
            _ => Ok(Vec::new()),
        };
        match buffer {
            BufferLayout::Flat => self.read_bytes(arguments[1], returned),
            BufferLayout::Vectors => gather(arguments[1], arguments[2], returned),
            BufferLayout::Message => message(arguments[1], Some(returned)),
            BufferLayout::Messages => {
                let each = (0..returned).map(|at| {
                    message(arguments[1] + (at * size_of::<libc::mmsghdr>()) as u64, None)
                });
                Ok(each.collect::<io::Result<Vec<_>>>()?.concat())
            }
        }
    }

    /// Reads a `sockaddr` and formats it. None for `AF_UNSPEC`, with which `connect` disconnects a
    /// socket.
    pub fn read_socket_address(self, address: u64, length: u64) -> io::Result<Option<String>> {
        let bytes = self.read_bytes(address, (length as u32).min(128) as usize)?;
        let Some((family, rest)) = bytes.split_first_chunk() else { return Ok(None) };
        let port = rest.first_chunk().map_or(0, |port| u16::from_be_bytes(*port));
        Ok(match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_UNSPEC => None,
            libc::AF_INET => rest
                .get(2..)
                .and_then(<[u8]>::first_chunk::<4>)
                .map(|it| format!("{}:{port}", Ipv4Addr::from(*it))),
            libc::AF_INET6 => rest
                .get(6..)
                .and_then(<[u8]>::first_chunk::<16>)
                .map(|it| format!("[{}]:{port}", Ipv6Addr::from(*it))),
            libc::AF_UNIX => rest
                .split(|byte| *byte == 0)
                .find(|name| !name.is_empty())
                .map(|name| String::from_utf8_lossy(name).into()),
            other => Some(format!("address family {other}")),
        })
    }

    /// Whether a descriptor is a TCP or Unix domain socket.
    pub fn is_connection(self, descriptor: u64) -> bool {
        let (path, mut name) =
            (CString::new(self.descriptor_path(descriptor)).unwrap_or_default(), [0u8; 32]);
        // SAFETY: both strings end in NUL, and the kernel writes at most `name.len()` bytes.
        unsafe {
            libc::getxattr(
                path.as_ptr(),
                c"system.sockprotoname".as_ptr(),
                name.as_mut_ptr().cast(),
                name.len(),
            )
        };
        ["TCP", "MPTCP", "UNIX"].iter().any(|protocol| name.starts_with(protocol.as_bytes()))
    }

    /// The file name of the program that the thread runs, taken from `argv[0]`.
    pub fn program(self) -> String {
        let line = fs::read(self.proc_path("cmdline")).unwrap_or_default();
        let first = line.split(|byte| *byte == 0 || *byte == b' ').next().unwrap_or_default();
        String::from_utf8_lossy(first.rsplit(|byte| *byte == b'/').next().unwrap_or_default())
            .into()
    }
}
