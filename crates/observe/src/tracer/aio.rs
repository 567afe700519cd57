//! Reads the requests that a program hands to `io_submit`, the entry point of Linux AIO.

use std::fs;
use std::io;

use evidence_harness::spec::Call;

use super::tracee::Tracee;

/// The most events that a context can hold by default, and so the most that one call can submit.
const MAX_REQUESTS: u64 = 65_536;

// The values of `aio_lio_opcode`, from linux/aio_abi.h.
const PREAD: u16 = 0;
const PWRITE: u16 = 1;
const FSYNC: u16 = 2;
const FDSYNC: u16 = 3;
const PREADV: u16 = 7;
const PWRITEV: u16 = 8;

pub(super) struct Request {
    pub call: Call,
    pub descriptor: u64,
    pub bytes: u64,
}

/// The address of each `struct iocb` in the call.
pub(super) fn addresses(tracee: Tracee, arguments: [u64; 6]) -> io::Result<Vec<u64>> {
    tracee.read_words(arguments[2], arguments[1].min(MAX_REQUESTS) as usize)
}

/// None for a request that moves no data, such as a poll. The result arrives through shared
/// memory, where we cannot see it, so a read's length is worked out from the size of the file.
pub(super) fn request(tracee: Tracee, address: u64) -> io::Result<Option<Request>> {
    let [_, _, packed, buffer, length, offset] = tracee.read_words(address, 6)?[..] else {
        return Ok(None);
    };
    let descriptor = packed >> 32;
    let (call, mut bytes) = match packed as u16 {
        PREAD => (Call::Read, length),
        PWRITE => (Call::Write, length),
        PREADV => (Call::Read, tracee.length_of_vectors(buffer, length)?),
        PWRITEV => (Call::Write, tracee.length_of_vectors(buffer, length)?),
        FSYNC | FDSYNC => (Call::Sync, 0),
        _ => return Ok(None),
    };
    if call == Call::Read {
        let size = fs::metadata(tracee.descriptor_path(descriptor))?.len();
        bytes = bytes.min(size.saturating_sub(offset));
    }
    Ok(Some(Request { call, descriptor, bytes }))
}
