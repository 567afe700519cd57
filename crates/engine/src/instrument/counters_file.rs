//! The file to which a command appends its counters, and how we know that it is whole.
//!
//! A program seldom checks these writes, and a last line without a newline is ordinary. So a cut is
//! recognised by where the file ends, and by whether it could have grown.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use nix::sys::resource::{Resource, getrlimit};

use crate::context::CellContext;

/// `ulimit -f` and file systems both work in multiples of this size.
const BLOCK_BYTES: u64 = 512;
const TAIL_BYTES: u64 = 64;

pub(super) struct CountersFile {
    pub path: PathBuf,
    /// How the file ended after the warm-up, if the command appended to our blank line.
    after_warm_up: Option<Ending>,
}

struct Ending {
    length: u64,
    tail: Vec<u8>,
}

impl CountersFile {
    pub fn of(context: &CellContext) -> Self {
        Self { path: context.private_folder.join("counters"), after_warm_up: None }
    }

    /// The warm-up starts with a blank line, and the counted run without. The same output then
    /// gives two lengths, unless a limit that we cannot see, set by the command itself, cuts both.
    pub fn create(&self) -> io::Result<()> {
        fs::write(&self.path, "\n")
    }

    pub fn empty(&mut self) -> io::Result<()> {
        let mut first = [0];
        let is_padded = File::open(&self.path).and_then(|mut it| it.read_exact(&mut first)).is_ok()
            && first == *b"\n";
        self.after_warm_up = is_padded.then(|| self.ending()).transpose()?;
        File::create(&self.path).map(drop)
    }

    pub fn is_cut_short(&self) -> io::Result<bool> {
        let Ending { length, tail } = self.ending()?;
        let ends_at_block = length > 0 && length % BLOCK_BYTES == 0;
        let ends_as_before = self.after_warm_up.as_ref().is_some_and(|before| {
            let is_shifted = length > 1 && before.tail.get(1..) == tail.split_last().map(|it| it.1);
            before.length == length && (is_shifted || ends_at_block)
        });
        Ok(ends_as_before
            || (ends_at_block && !tail.ends_with(b"\n"))
            || length >= getrlimit(Resource::RLIMIT_FSIZE)?.0
            || self.cannot_grow())
    }

    fn cannot_grow(&self) -> bool {
        let file = File::options().append(true).open(&self.path);
        file.and_then(|mut it| it.write_all(b"\n")).is_err_and(|cause| {
            matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
        })
    }

    fn ending(&self) -> io::Result<Ending> {
        let (mut file, mut tail) = (File::open(&self.path)?, Vec::new());
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
        file.read_to_end(&mut tail)?;
        Ok(Ending { length, tail })
    }
}
