//! Reading a repository through the `git` program. Nothing here writes to the user's tree,
//! index, stash or list of worktrees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use evidence_model::{Error, Result};
use evidence_process::git_environment::git_in;
use evidence_process::interrupt;
use itertools::Itertools;

#[derive(Debug)]
pub(super) struct Repository {
    pub top: PathBuf,
}

/// A project inside a repository, at one commit.
pub(super) struct ProjectAtCommit {
    pub repository: Repository,
    pub commit: String,
    /// The project's root, from the top of the repository.
    pub prefix: PathBuf,
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let ran = command.output();
    let output =
        ran.map_err(|cause| Error::BadInput(format!("cannot run git: {cause}; install it")))?;
    match output.status.success() {
        _ if interrupt::requested() => Err(Error::Interrupted),
        true => Ok(output.stdout),
        false => Err(Error::Unmeasured(format!(
            "git failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        match (Self { top: folder.into() }).line(&["rev-parse", "--show-toplevel"]) {
            Ok(top) => Ok(Self { top: top.into() }),
            Err(Error::Unmeasured(why)) => Err(Error::BadInput(format!(
                "{why}; run this in a git repository, or give two results"
            ))),
            Err(other) => Err(other),
        }
    }

    fn git(&self) -> Command {
        let mut command = git_in(&self.top);
        command.arg("--literal-pathspecs");
        command
    }

    fn line(&self, words: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&output(self.git().args(words))?).trim_end_matches('\n').into())
    }

    /// `words` must end where a path may follow, and ask for NUL-separated output.
    fn paths(&self, words: &[&str], within: &Path) -> Result<Vec<PathBuf>> {
        let listed = output(self.git().args(words).arg("--").arg(within))?;
        Ok(listed
            .split(|byte| *byte == 0)
            .filter(|it| !it.is_empty())
            .map(|it| OsStr::from_bytes(it).into())
            .collect())
    }

    pub fn resolve(&self, typed: &str) -> Result<String> {
        let found = match typed.split_once("...") {
            Some((one, "" | "HEAD")) => {
                self.commit(one).and_then(|one| self.line(&["merge-base", &one, "HEAD"]))
            }
            _ => self.commit(typed),
        };
        found.map_err(|_| {
            let advice = match self.line(&["rev-parse", "--is-shallow-repository"]).as_deref() {
                Ok("true") => "this clone is shallow; run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout",
                _ if typed.ends_with(".json") => "to compare saved results, give two",
                _ => "check the name, or fetch it first",
            };
            Error::BadInput(format!("cannot find the revision `{typed}`: {advice}"))
        })
    }

    /// A CI checkout has `origin/main` but no `main`, so a name that is unknown here is looked up
    /// on the remotes.
    fn commit(&self, name: &str) -> Result<String> {
        let verify = |name: &str| {
            let name = format!("{name}^{{commit}}");
            self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])
        };
        let name = if name.is_empty() { "HEAD" } else { name };
        verify(name).or_else(|unknown| {
            // In `HEAD~9`, the name is known and the history is too short.
            if verify(name.split(['~', '^']).next().unwrap_or(name)).is_ok() {
                return Err(unknown);
            }
            let on_remote = |remote: &str| verify(&format!("refs/remotes/{remote}/{name}")).ok();
            let remotes = self.line(&["remote"])?;
            let on_only_one = || remotes.lines().filter_map(on_remote).exactly_one().ok();
            on_remote("origin").or_else(on_only_one).ok_or(unknown)
        })
    }

    /// Today's files, without those that are ignored.
    pub fn files(&self, within: &Path) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], within)
    }

    pub fn files_at(&self, commit: &str, within: &Path) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-z", "-r", "--name-only", commit], within)
    }

    /// The submodules of `commit` that are here, at any depth: each one's path, its repository and
    /// the commit that it is pinned to.
    pub fn initialised_submodules(&self, commit: &str) -> Result<Vec<(PathBuf, Self, String)>> {
        let mut found = Vec::new();
        for entry in self.line(&["ls-tree", "-z", "-r", commit])?.split('\0') {
            if let Some((pinned, path)) =
                entry.strip_prefix("160000 commit ").and_then(|it| it.split_once('\t'))
                && self.top.join(path).join(".git").exists()
            {
                let submodule = Self { top: self.top.join(path) };
                if submodule.line(&["cat-file", "-e", pinned]).is_err() {
                    return Err(Error::BadInput(format!(
                        "the submodule {path} lacks the commit {pinned:.8} that the revision \
                         needs; run `git fetch` in it, with `--unshallow` if it is shallow"
                    )));
                }
                let nested = submodule.initialised_submodules(pinned)?;
                found.push((path.into(), submodule, pinned.into()));
                found.extend(nested.into_iter().map(|it| (Path::new(path).join(it.0), it.1, it.2)));
            }
        }
        Ok(found)
    }

    /// Writes `commit` into `folder` through a throwaway index. Submodules stay empty.
    pub fn export(&self, commit: &str, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        let private = tempfile::tempdir_in(folder.parent().unwrap_or(folder))?;
        let git = |words: &[&str]| {
            let settings = [
                "-c",
                "core.splitIndex=false",
                "-c",
                "core.sparseCheckout=false",
                "-c",
                "core.fsmonitor=false",
            ];
            let mut command = self.git();
            output(
                command
                    .args(settings)
                    .arg("--work-tree")
                    .arg(folder)
                    .args(words)
                    .env("GIT_INDEX_FILE", private.path().join("index")),
            )
        };
        git(&["read-tree", commit])?;
        git(&["checkout-index", "--all", "--force"]).map(drop)
    }
}
