//! What the engine tells the launcher, through files in a folder of its own.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::installation::executable;

const SETTINGS_FILE: &str = "settings.json";
/// Once this file exists, new programs are counted from their first instruction.
const COUNTING_FILE: &str = "counting";
/// The name under which the launcher preloads the library.
pub(super) const FIXED_SEEDS: &str = "libevidence_fixed_seeds.so";
/// The launcher's first argument, which Valgrind passes on to it again at each `exec`.
pub(super) const FOLDER_OPTION: &str = "--vgdb-prefix=";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Tool {
    Cachegrind,
    Callgrind,
    /// Callgrind with the address of each instruction, from which a profile is made.
    CallGraph,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub tool: Tool,
    /// Whether Node may compile hot code. That makes later iterations far cheaper than early ones,
    /// which flattens a curve, so it is allowed only for whole commands without a slope gate.
    pub allows_jit: bool,
}

impl Settings {
    /// Fills the empty `folder`, and returns the words that start a program under Valgrind.
    pub fn install(self, folder: &Path) -> io::Result<Vec<String>> {
        let valgrind = executable().ok_or(io::ErrorKind::NotFound)?;
        fs::write(folder.join(SETTINGS_FILE), serde_json::to_vec(&(self, valgrind))?)?;
        fs::write(
            folder.join(FIXED_SEEDS),
            include_bytes!(concat!(env!("OUT_DIR"), "/fixed_seeds.so")),
        )?;
        Ok(vec![std::env::current_exe()?.to_string_lossy().into(), folder_option(folder)])
    }

    /// With the path of Valgrind, which the measured program's own `PATH` may lack.
    pub(super) fn read(folder: &Path) -> io::Result<(Self, PathBuf)> {
        Ok(serde_json::from_slice(&fs::read(folder.join(SETTINGS_FILE))?)?)
    }

    pub fn start_counting(folder: &Path) -> io::Result<()> {
        fs::write(folder.join(COUNTING_FILE), [])
    }

    pub(super) fn is_counting(folder: &Path) -> bool {
        folder.join(COUNTING_FILE).exists()
    }
}

pub(super) fn folder_option(folder: &Path) -> String {
    format!("{FOLDER_OPTION}{}", folder.join("vgdb").display())
}
