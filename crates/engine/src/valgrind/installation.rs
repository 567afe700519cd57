//! Finding Valgrind on this machine.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::program;

/// The next step, for the end of a message.
pub const HOW_TO_INSTALL: &str = if cfg!(target_os = "linux") {
    "install Valgrind with `apt-get install valgrind`, `dnf install valgrind` or `conda install -c conda-forge valgrind`"
} else {
    "use Linux with Valgrind, as in a container with `apt-get install valgrind`"
};

pub fn is_installed() -> bool {
    executable().is_some()
}

pub(super) fn executable() -> Option<&'static PathBuf> {
    static FOUND: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let found = program::locate("valgrind".as_ref()).filter(|_| cfg!(target_os = "linux"))?;
        let found = std::path::absolute(found).ok()?;
        // Debian's `valgrind` is a shell script that changes the program's environment.
        Some(found.with_extension("bin")).filter(|it| it.is_file()).or(Some(found))
    });
    FOUND.as_ref()
}
