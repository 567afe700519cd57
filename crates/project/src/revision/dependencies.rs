//! What an old tree needs that git does not hold: installed packages, and the paths that the lane
//! shares between its sides.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use evidence_model::lane::Lane;
use evidence_model::words::some_of;
use evidence_model::{Error, Result};
use serde_json::Value;

use super::cache::CachedTree;
use super::git::ProjectAtCommit;
use super::lane_text::{builds, names_path, text};
use super::mirror::{Exceptions, Mirror, without_parent_steps};

const NODE_MODULES: &str = "node_modules";

/// `lane` is the lane as the old side will run it.
pub(super) fn provide(revision: &ProjectAtCommit, old: &CachedTree, lane: &Lane) -> Result<()> {
    let today = &revision.repository.top;
    let files = revision.repository.files(Path::new("."))?;
    let is_source = |file: &&PathBuf| !file.iter().any(|part| part == NODE_MODULES);
    let folders: BTreeSet<&Path> =
        files.iter().filter(is_source).flat_map(|file| file.ancestors().skip(1)).collect();
    let (mut installed, mut exceptions) = (Vec::new(), Exceptions::default());
    // A link may lead out of the old tree, and nothing outside it may be replaced.
    let is_in_old_tree = |folder: &&Path| {
        old.top.join(folder).canonicalize().is_ok_and(|it| it.is_dir() && it.starts_with(&old.top))
    };
    for folder in folders.into_iter().filter(is_in_old_tree) {
        installed.extend(named_virtual_environments(today, folder, lane));
        let packages = folder.join(NODE_MODULES);
        if today.join(&packages).is_dir() {
            installed.push(packages);
            exceptions.left_out.extend(locked_differently([&old.top, today], folder));
        }
        exceptions.sources.extend(file_dependencies(&old.top, folder));
    }
    announce_left_out(&exceptions, lane);
    let mirror = Mirror { today, old, exceptions };
    for folder in installed {
        if revision.repository.files_at(&revision.commit, &folder)?.is_empty() {
            mirror.refresh(&folder)?;
        }
    }
    let mut shared = lane.compare.shared.iter().map(|path| revision.prefix.join(path));
    shared.try_for_each(|path| link_if_missing(&path, today, &old.top))
}

/// A virtual environment can be gigabytes, and one that is found through `PATH` works from where
/// it is. So only one that the lane's commands name is copied.
fn named_virtual_environments(top: &Path, folder: &Path, lane: &Lane) -> Vec<PathBuf> {
    let is_named = |name: &str| lane.variants.values().any(|it| names_path(&text(lane, it), name));
    let entries = top.join(folder).read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()))
        .filter(|entry| entry.path().join("pyvenv.cfg").exists())
        .filter(|entry| is_named(&entry.file_name().to_string_lossy()))
        .map(|entry| folder.join(entry.file_name()))
        .collect()
}

/// Null for a file that is missing or is not JSON. Node reports that better than we could.
fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

/// The packages that the two trees lock at different versions. With today's version on both sides,
/// an upgrade that made things slower would pass.
fn locked_differently(tops: [&Path; 2], folder: &Path) -> Vec<PathBuf> {
    let [old, today] = tops.map(|top| read_json(&top.join(folder).join("package-lock.json")));
    let differs = |(path, locked): &(&String, &Value)| {
        let now = &today["packages"][path]["version"];
        path.contains("node_modules/") && now.is_string() && *now != locked["version"]
    };
    let packages = old["packages"].as_object().into_iter().flatten();
    packages.filter(differs).map(|(path, _)| folder.join(path)).collect()
}

fn announce_left_out(exceptions: &Exceptions, lane: &Lane) {
    let has_build = lane.variants.values().any(|variant| builds(lane, variant).next().is_some());
    if !exceptions.left_out.is_empty() && !has_build {
        eprintln!(
            "The old side lacks {}, since the revision locks another version. If {} needs that, \
             set `build = \"npm ci\"` in its [compare] table.",
            some_of(exceptions.left_out.iter().map(|path| path.display()), 3),
            lane.name
        );
    }
}

/// Each `file:` dependency of the package in `folder` that is a folder of the tree. pnpm and yarn
/// install a copy of such a folder, where npm makes a link.
fn file_dependencies(top: &Path, folder: &Path) -> Vec<(String, PathBuf)> {
    let manifest = read_json(&top.join(folder).join("package.json"));
    let sections = ["dependencies", "devDependencies", "optionalDependencies"];
    let listed = sections.into_iter().filter_map(|section| manifest[section].as_object()).flatten();
    let source = |(name, wanted): (&String, &Value)| {
        let path = top.join(folder).join(wanted.as_str()?.strip_prefix("file:")?);
        let path = without_parent_steps(&path);
        (path.starts_with(top) && path.is_dir()).then(|| (name.clone(), path))
    };
    listed.filter_map(source).collect()
}

fn link_if_missing(path: &Path, today: &Path, old: &Path) -> Result<()> {
    let is_inside =
        path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
    let (target, link) = (today.join(path), old.join(path).components().collect::<PathBuf>());
    if !is_inside || !target.exists() || link.symlink_metadata().is_ok() {
        return Ok(());
    }
    let made = link.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| std::os::unix::fs::symlink(target, &link))
        .map_err(|cause| Error::writing(&link, cause))
}
