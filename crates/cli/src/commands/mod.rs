//! One file for each command.

pub mod check;
pub mod compare;
pub mod docs;
pub mod init;
mod lanes;
pub mod list;
pub mod manuals;
pub mod report;
pub mod run;
pub mod time;
pub mod validate;
