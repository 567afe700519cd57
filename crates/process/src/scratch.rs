//! The temporary folder of one run of the program.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "evidence-scratch-";

/// A private temporary folder that is removed on drop. It holds a file lock while in use, so a
/// later run can recognise and remove a folder that a killed run left behind.
pub struct Scratch {
    pub path: PathBuf,
    pub lock: File,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let parent = std::env::temp_dir().canonicalize()?;
        remove_abandoned(&parent);
        loop {
            let mut builder = tempfile::Builder::new();
            builder.prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700));
            let path = builder.tempdir_in(&parent)?.keep();
            // Until we hold the lock, another run may think that the folder is abandoned and remove
            // it. If so, try again.
            let Ok(lock) = File::open(&path) else { continue };
            lock.lock()?;
            if path.exists() {
                return Ok(Self { path, lock });
            }
        }
    }

    /// A string of lower-case letters and digits that differs from that of any concurrent run.
    pub fn tag(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.trim_start_matches(PREFIX).to_lowercase()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours =
            |about: fs::Metadata| about.is_dir() && about.uid() == nix::unistd::geteuid().as_raw();
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(is_ours)
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}

/// Removes a tree, even one in which a program made folders read-only.
pub fn remove(folder: &Path) {
    fn make_writable(folder: &Path) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.for_each(|entry| make_writable(&entry.path()));
    }
    if fs::remove_dir_all(folder).is_err() {
        make_writable(folder);
        let _ = fs::remove_dir_all(folder);
    }
}
