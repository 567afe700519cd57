//! The file in which a program's hooks keep the line of source that each thread is at.
//!
//! It is a table of fixed slots, indexed by thread id, each holding text such as `shop/views.py:42`
//! that ends in a NUL. The hooks for Python, Node and SQLite have the same two constants.

use std::fs::File;
use std::os::unix::fs::FileExt;

pub const SLOTS: u64 = 16_384;
pub const SLOT_BYTES: u64 = 256;

/// None if the thread has not run a line of the project.
pub fn site_of(table: &File, thread: u64) -> Option<String> {
    let mut slot = [0; SLOT_BYTES as usize];
    table.read_exact_at(&mut slot, thread % SLOTS * SLOT_BYTES).ok()?;
    let text = slot.split(|byte| *byte == 0).next().filter(|text| !text.is_empty())?;
    Some(String::from_utf8_lossy(text).into())
}
