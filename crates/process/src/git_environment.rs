//! The variables with which git tells a hook where its repository is. They outrank the folder that
//! a program starts in, and may be relative to the hook's folder, so they are never passed on as
//! they are.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

const REPOSITORY_VARIABLES: [&str; 11] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
];

static IS_HIDDEN_FROM_JOBS: AtomicBool = AtomicBool::new(false);

/// A `git` command for the repository that holds `folder`. It never refreshes the user's index.
pub fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("--no-optional-locks").current_dir(folder).stdin(Stdio::null());
    remove_variables(&mut command);
    if let Some([repository, work_tree]) = named_only_by_variables(folder) {
        command.env("GIT_DIR", repository).env("GIT_WORK_TREE", work_tree);
    }
    command
}

/// Keeps the variables from the jobs of every supervisor that starts from now on.
pub fn hide_from_jobs() {
    IS_HIDDEN_FROM_JOBS.store(true, Ordering::Relaxed);
}

pub(crate) fn apply_to_supervisor(command: &mut Command) {
    if IS_HIDDEN_FROM_JOBS.load(Ordering::Relaxed) {
        remove_variables(command);
    }
}

fn remove_variables(command: &mut Command) {
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
}

/// The repository and its work tree, where no `.git` leads from `folder` to them. That is so when
/// a bare repository is checked out elsewhere.
fn named_only_by_variables(folder: &Path) -> Option<[PathBuf; 2]> {
    let path_in = |name| Path::new(&std::env::var_os(name)?).canonicalize().ok();
    let repository = path_in("GIT_DIR")?;
    let nearest = folder.ancestors().find(|above| above.join(".git").exists());
    let work_tree = match path_in("GIT_WORK_TREE") {
        Some(named) => named,
        None if nearest.is_none() => std::env::current_dir().ok()?,
        None => return None,
    };
    let is_found_anyway = nearest.is_some_and(|top| {
        top.starts_with(&work_tree)
            || top.join(".git").canonicalize().is_ok_and(|it| it == repository)
    });
    (!is_found_anyway).then_some([repository, work_tree])
}
