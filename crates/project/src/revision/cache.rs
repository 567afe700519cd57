//! Old trees are kept in the user's cache folder, so that their builds are reused.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evidence_model::{Error, Result};
use evidence_process::scratch;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::git::ProjectAtCommit;

/// Trees kept for each project.
const KEPT: usize = 4;
const TREE: &str = "tree";

pub(super) struct CachedTree {
    pub top: PathBuf,
    /// Where notes about the tree are kept. It is outside the tree, so no program sees them.
    pub notes: PathBuf,
}

/// The revision with today's `overlay` files laid over it. Other contents give another tree, so
/// a build can never be stale. Lanes that link other `shared` paths into it get other trees too.
pub(super) fn tree(
    revision: &ProjectAtCommit,
    overlay: &[PathBuf],
    shared: &[PathBuf],
) -> Result<CachedTree> {
    let ProjectAtCommit { repository, commit, .. } = revision;
    let (project, today) = (project_folder(revision)?, &repository.top);
    let submodules = repository.initialised_submodules(commit)?;
    let mut contents = Sha256::new();
    contents.update(format!("{submodules:?}{shared:?}{overlay:?}"));
    for path in overlay {
        contents.update(Sha256::digest(fs::read(today.join(path)).unwrap_or_default()));
    }
    let entry = project.join(format!("{commit:.12}-{}", hex::encode(&contents.finalize()[..4])));
    if !entry.join(TREE).exists() {
        // The audit removes a tree that today's code got into. The notes about it must go too.
        scratch::remove(&entry);
        let partial = project.join("partial");
        scratch::remove(&partial);
        let top = partial.join(TREE);
        repository.export(commit, &top)?;
        for (path, submodule, pinned) in &submodules {
            submodule.export(pinned, &top.join(path))?;
        }
        overlay.iter().try_for_each(|path| copy(&today.join(path), &top.join(path)))?;
        fs::rename(partial, &entry)?;
    }
    File::open(&entry)?.set_modified(SystemTime::now())?;
    remove_least_recently_used(&project)?;
    Ok(CachedTree { top: entry.join(TREE), notes: entry })
}

fn remove_least_recently_used(project: &Path) -> Result<()> {
    let used = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let newest_first = project.read_dir()?.flatten().filter_map(used).sorted().rev();
    newest_first.skip(KEPT).for_each(|(_, old)| scratch::remove(&old));
    Ok(())
}

/// Node, Cargo, git and others search the folders above the one that they start in. So an old tree
/// never lies inside the working tree, even where a CI job has put its cache folder there.
fn project_folder(revision: &ProjectAtCommit) -> Result<PathBuf> {
    let today = &revision.repository.top;
    let set = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = set.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = match cache.filter(|cache| !is_inside(cache, today)) {
        Some(cache) => cache.join("evidence"),
        None => private_temporary_folder(today)?,
    };
    let project = Sha256::digest(today.join(&revision.prefix).as_os_str().as_bytes());
    let folder = cache.join(hex::encode(&project[..6]));
    fs::create_dir_all(&folder)
        .and_then(|()| folder.canonicalize())
        .map_err(|cause| Error::writing(&folder, cause))
}

/// `path` need not exist yet.
fn is_inside(path: &Path, folder: &Path) -> bool {
    path.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(folder))
}

/// Programs run from this folder, so it must be one that no other user can write to.
fn private_temporary_folder(today: &Path) -> Result<PathBuf> {
    let user = nix::unistd::geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("evidence-trees-{user}"));
    if !is_inside(&folder, today) {
        // It may be there already. The check below covers that, and any failure.
        let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
        let is_private =
            |it: fs::Metadata| it.is_dir() && it.uid() == user && it.mode() & 0o22 == 0;
        if folder.symlink_metadata().is_ok_and(is_private) {
            return Ok(folder);
        }
    }
    Err(Error::BadInput(
        "there is no place for old trees; set XDG_CACHE_HOME to a folder outside the repository"
            .into(),
    ))
}

/// A file that today's tree has deleted is deleted from the old one too.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let _ = fs::remove_file(to);
    let link = fs::read_link(from);
    if link.is_err() && !from.is_file() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    match link {
        Ok(target) => symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
