//! Old trees are kept in the user's cache folder, so that their builds are reused.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evidence_model::{Error, Result};
use evidence_process::scratch;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::git::ProjectAtCommit;

/// Trees kept for each project.
const KEPT: usize = 4;

fn project_folder(revision: &ProjectAtCommit) -> Result<PathBuf> {
    let set = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = set.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = cache.ok_or_else(|| {
        Error::BadInput("there is no home folder for old trees; set XDG_CACHE_HOME".into())
    })?;
    let project =
        Sha256::digest(revision.repository.top.join(&revision.prefix).as_os_str().as_bytes());
    let folder = cache.join("evidence").join(hex::encode(&project[..6]));
    fs::create_dir_all(&folder)
        .and_then(|()| folder.canonicalize())
        .map_err(|cause| Error::writing(&folder, cause))
}

/// The revision with today's `overlay` files laid over it. Other contents give another tree, so
/// a build can never be stale.
pub(super) fn tree(revision: &ProjectAtCommit, overlay: &[PathBuf]) -> Result<PathBuf> {
    let (project, today) = (project_folder(revision)?, &revision.repository.top);
    let mut contents = Sha256::new();
    for path in overlay {
        contents.update(path.as_os_str().as_bytes());
        contents.update(Sha256::digest(fs::read(today.join(path)).unwrap_or_default()));
    }
    let tree =
        project.join(format!("{:.12}-{}", revision.commit, hex::encode(&contents.finalize()[..4])));
    if !tree.exists() {
        let partial = project.join("partial");
        scratch::remove(&partial);
        revision.repository.export(&revision.commit, &partial)?;
        overlay.iter().try_for_each(|path| copy(&today.join(path), &partial.join(path)))?;
        fs::rename(partial, &tree)?;
    }
    File::open(&tree)?.set_modified(SystemTime::now())?;
    let used = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    project
        .read_dir()?
        .flatten()
        .filter_map(used)
        .sorted()
        .rev()
        .skip(KEPT)
        .for_each(|(_, old)| scratch::remove(&old));
    Ok(tree)
}

/// A file that today's tree has deleted is deleted from the old one too.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(to);
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) if from.is_file() => fs::copy(from, to).map(drop),
        Err(_) => Ok(()),
    }
}
