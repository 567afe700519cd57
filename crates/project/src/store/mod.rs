//! The files that users keep: validated when read, migrated to today's version, and validated
//! again before they are written.

mod conflict;
mod documents;
mod files;
mod kinds;
mod layout;
mod migrate;

pub use documents::{
    Any, ensure_finished, ensure_replaceable, load_all, load_any, load_counts_to_replace,
    load_finished, only, save,
};
pub use files::{read_text, write_atomically};
pub use kinds::Stored;
