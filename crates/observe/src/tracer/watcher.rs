//! Logs the files below a watched folder that the program reads or executes.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::tracee::Tracee;
use crate::watch::{Sighting, Watch};

pub(super) struct Watcher {
    watch: Watch,
    logged: HashSet<Sighting>,
}

impl Watcher {
    pub fn new(watch: Watch) -> Self {
        Self { watch, logged: HashSet::new() }
    }

    /// Handles an open that succeeded. The kernel has resolved every link in the descriptor's path.
    pub fn opened(&mut self, tracee: Tracee, descriptor: u64) -> io::Result<()> {
        let Some(path) = self.below_folder(fs::read_link(tracee.descriptor_path(descriptor))?)
        else {
            return Ok(());
        };
        let flags = tracee.proc_field(format_args!("fdinfo/{descriptor}"), "flags:");
        let flags = flags.and_then(|it| i32::from_str_radix(&it, 8).ok()).unwrap_or(libc::O_RDONLY);
        if flags & libc::O_ACCMODE != libc::O_WRONLY && flags & libc::O_PATH == 0 {
            self.log(Sighting::Read(path));
        }
        Ok(())
    }

    /// Handles an exec. For a script this sees the interpreter, which then opens the script.
    pub fn executed(&mut self, tracee: Tracee) -> io::Result<()> {
        if let Some(path) = self.below_folder(fs::read_link(tracee.proc_path("exe"))?) {
            self.log(Sighting::Executed(path));
        }
        Ok(())
    }

    pub fn log(&mut self, sighting: Sighting) {
        if !self.logged.contains(&sighting) && self.watch.record(&sighting).is_ok() {
            self.logged.insert(sighting);
        }
    }

    /// With PYTHONPYCACHEPREFIX, Python reads `PREFIX/FOLDER/x.pyc` and never opens the source, so
    /// such a file is reported as `FOLDER/x.pyc`.
    fn below_folder(&self, path: PathBuf) -> Option<PathBuf> {
        if path.starts_with(&self.watch.folder) {
            return Some(path);
        }
        path.extension().filter(|extension| *extension == "pyc")?;
        let tails = path.ancestors().filter_map(|prefix| path.strip_prefix(prefix).ok());
        tails.map(|tail| Path::new("/").join(tail)).find(|it| it.starts_with(&self.watch.folder))
    }
}
