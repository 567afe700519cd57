//! Copying a folder of installed dependencies from the working tree into an old tree.
//!
//! Links would be quicker, but a build on the old side would write through them into the user's
//! own folder. Node also follows a link before it looks for a package's dependencies, which would
//! lead it back to today's code.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};

use evidence_model::{Error, Result};
use evidence_process::{interrupt, scratch};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::cache::CachedTree;

/// Bundlers keep today's compiled code in these folders.
const BUILD_CACHES: [&str; 2] = [".cache", ".vite"];

/// Where the copy must differ from the original.
#[derive(Default)]
pub(super) struct Exceptions {
    /// Folders that are not copied, from the top of the tree.
    pub left_out: BTreeSet<PathBuf>,
    /// For a package that was installed as a copy of a folder of the project, that folder in the
    /// old tree.
    pub sources: HashMap<String, PathBuf>,
}

pub(super) struct Mirror<'a> {
    pub today: &'a Path,
    pub old: &'a CachedTree,
    pub exceptions: Exceptions,
}

impl Mirror<'_> {
    /// Copies `folder`, which is relative to the top, unless it is unchanged since the last time.
    pub fn refresh(&self, folder: &Path) -> Result<()> {
        let (from, to) = (self.today.join(folder).canonicalize()?, self.old.top.join(folder));
        let name = Sha256::digest(folder.as_os_str().as_bytes());
        let note = self.old.notes.join(format!("copied-{}", hex::encode(&name[..8])));
        let mut fingerprint = fingerprint(&from);
        fingerprint.extend(format!("{:?}", self.exceptions.left_out).bytes());
        if to.exists() && fs::read(&note).is_ok_and(|noted| noted == fingerprint) {
            return Ok(());
        }
        let _ = fs::remove_file(&note);
        scratch::remove(&to);
        self.copy_folder(&from, folder)?;
        Ok(fs::write(note, fingerprint)?)
    }

    fn copy_folder(&self, from: &Path, folder: &Path) -> Result<()> {
        let mut entries = WalkDir::new(from).into_iter();
        while let Some(entry) = entries.next() {
            if interrupt::requested() {
                return Err(Error::Interrupted);
            }
            let entry = entry.map_err(|cause| Error::reading(from, cause))?;
            let relative = folder.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
            let to = self.old.top.join(&relative);
            let copied = if entry.path_is_symlink() {
                self.link_target(entry.path(), from, folder).and_then(|it| symlink(it, &to))
            } else if entry.file_type().is_file() {
                self.copy_file(entry.path(), &to)
            } else if !entry.file_type().is_dir() {
                Ok(())
            } else if is_build_cache(&entry) || self.exceptions.left_out.contains(&relative) {
                entries.skip_current_dir();
                Ok(())
            } else if let Some(source) = self.source_of(&relative) {
                entries.skip_current_dir();
                let dependencies = entry.path().join("node_modules");
                copy_sources(source, &to).map_err(|cause| Error::writing(&to, cause))?;
                if dependencies.is_dir() {
                    self.copy_folder(&dependencies, &relative.join("node_modules"))?;
                }
                Ok(())
            } else {
                fs::create_dir_all(&to)
            };
            copied.map_err(|cause| Error::writing(&to, cause))?;
        }
        Ok(())
    }

    fn source_of(&self, folder: &Path) -> Option<&PathBuf> {
        let (_, package) = folder.to_str()?.rsplit_once("node_modules/")?;
        self.exceptions.sources.get(package)
    }

    /// A link into the working tree leads to the same place in the old tree, even if nothing is
    /// there. `from` is the real path of `folder`.
    fn link_target(&self, link: &Path, from: &Path, folder: &Path) -> io::Result<PathBuf> {
        let target = without_parent_steps(&link.with_file_name("").join(fs::read_link(link)?));
        let moved = |target: &Path| {
            let inside = target.strip_prefix(from).map(|it| folder.join(it));
            let relative = inside.or_else(|_| target.strip_prefix(self.today).map(Into::into));
            Some(self.old.top.components().chain(relative.ok()?.components()).collect())
        };
        // `npm link` reaches the tree through a second link, in the global folder.
        Ok(moved(&target).or_else(|| moved(&target.canonicalize().ok()?)).unwrap_or(target))
    }

    /// Launcher scripts hold the full path of the folder that they were installed in.
    fn copy_file(&self, from: &Path, to: &Path) -> io::Result<()> {
        let is_launcher = from.parent().is_some_and(|folder| {
            folder.ends_with(".bin")
                || (folder.ends_with("bin") && folder.with_file_name("pyvenv.cfg").exists())
        });
        let about = from.metadata()?;
        match is_launcher.then(|| fs::read_to_string(from).ok()).flatten() {
            Some(script) => {
                let [today, old] =
                    [self.today, &self.old.top].map(|it| format!("{}/", it.display()));
                fs::write(to, script.replace(&today, &old))?;
                fs::set_permissions(to, about.permissions())?;
            }
            None => drop(fs::copy(from, to)?),
        }
        // Python uses its compiled files only while their sources keep their times.
        File::open(to)?.set_modified(about.modified()?)
    }
}

fn is_build_cache(entry: &DirEntry) -> bool {
    entry.depth() == 1 && BUILD_CACHES.iter().any(|name| entry.file_name() == *name)
}

/// Changes whenever something is installed, removed or edited.
fn fingerprint(folder: &Path) -> Vec<u8> {
    let is_installed = |it: &DirEntry| !is_build_cache(it) && it.file_name() != "__pycache__";
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_installed);
    let mut hash = Sha256::new();
    for entry in entries.flatten().filter(|entry| !entry.file_type().is_dir()) {
        let about = entry.metadata().map(|it| (it.ino(), it.size(), it.mtime(), it.mtime_nsec()));
        hash.update(format!("{:?}{:?}", entry.path(), about.ok()));
    }
    hash.finalize().to_vec()
}

/// A package's own files, without its dependencies.
fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    let entries =
        WalkDir::new(from).into_iter().filter_entry(|it| it.file_name() != "node_modules");
    for entry in entries.flatten() {
        let to = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.path().is_file() {
            fs::copy(entry.path(), to)?;
        } else if entry.file_type().is_dir() {
            fs::create_dir_all(to)?;
        }
    }
    Ok(())
}

pub(super) fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
