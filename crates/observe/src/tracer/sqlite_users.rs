//! Which processes use SQLite, whether or not their statements can be seen.
//!
//! SQLite begins every connection to a file by reading the 100 bytes of its header with `pread`.
//! The seccomp filter can pick out that one call, so this costs nothing when files are not counted.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use super::tracee::Tracee;

pub(super) const HEADER_BYTES: u32 = 100;
const MAGIC: &[u8] = b"SQLite format 3\0";

/// Each process with the name of its program.
#[derive(Default)]
pub(super) struct SqliteUsers(pub BTreeMap<u32, String>);

impl SqliteUsers {
    /// Takes the arguments of any `pread`.
    pub fn on_pread(&mut self, tracee: Tracee, [descriptor, _, length, offset, ..]: [u64; 6]) {
        if length != u64::from(HEADER_BYTES) || offset != 0 {
            return;
        }
        let path = tracee.descriptor_path(descriptor);
        let file = std::fs::metadata(&path)
            .ok()
            .filter(|it| it.is_file())
            .and_then(|_| File::open(&path).ok());
        let mut start = Vec::new();
        // A new database is still empty.
        if file.is_some_and(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start).is_ok())
            && (start.is_empty() || start == MAGIC)
        {
            self.0.extend(tracee.process().map(|pid| (pid, tracee.program())));
        }
    }
}
