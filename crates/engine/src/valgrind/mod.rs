//! Running programs under Valgrind, and reading what it counted.
//!
//! Cachegrind without its cache simulation is the cheapest way to count, but it reports only at
//! exit, counts a parent's instructions again in a forked child, and loses them at `exec`. So it is
//! used for the commands that do none of that. Callgrind, which is several times slower, does the
//! rest: it can report at any moment, and it records who called whom.

mod diagnosis;
mod launcher;
mod program;
mod reports;
mod settings;
mod steadiness;
pub(crate) mod vgdb;

use std::path::PathBuf;
use std::sync::LazyLock;

pub(crate) use diagnosis::diagnose;
pub use launcher::{is_launch, launch};
pub(crate) use reports::Reports;
pub(crate) use settings::{Settings, Tool};

/// How many times longer than usual a step may take under Valgrind.
pub(crate) const SLOWDOWN: u32 = 50;

/// Follows "To count instructions," in a message.
pub const HOW_TO_INSTALL: &str = if cfg!(target_os = "linux") {
    "install Valgrind with `apt-get install valgrind`, `dnf install valgrind` or `conda install -c conda-forge valgrind`"
} else {
    "use Linux with Valgrind, as in a container with `apt-get install valgrind`"
};

pub fn is_installed() -> bool {
    executable().is_some()
}

fn executable() -> Option<&'static PathBuf> {
    static FOUND: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let found = program::locate("valgrind".as_ref()).filter(|_| cfg!(target_os = "linux"))?;
        let found = std::path::absolute(found).ok()?;
        // Debian's `valgrind` is a shell script that changes the program's environment.
        Some(found.with_extension("bin")).filter(|it| it.is_file()).or(Some(found))
    });
    FOUND.as_ref()
}
