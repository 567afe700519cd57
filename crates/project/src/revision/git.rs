//! Reading a repository through the `git` program. Nothing here writes to the user's tree,
//! index, stash or list of worktrees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use evidence_model::{Error, Result};
use evidence_process::interrupt;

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
    let ran = command.stdin(Stdio::null()).output();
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
        let mut command = Command::new("git");
        command
            .args([
                "--no-optional-locks",
                "--literal-pathspecs",
                "-c",
                "diff.autoRefreshIndex=false",
            ])
            .current_dir(&self.top);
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
        let commit = |name: &str| {
            let name = format!("{}^{{commit}}", if name.is_empty() { "HEAD" } else { name });
            self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])
        };
        let found = match typed.split_once("...") {
            Some((one, "" | "HEAD")) => {
                commit(one).and_then(|one| self.line(&["merge-base", &one, "HEAD"]))
            }
            _ => commit(typed),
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

    /// Today's files, without those that are ignored.
    pub fn files(&self, within: &Path) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], within)
    }

    /// Today's files that are new or differ from `commit`, and of those the ones that it has too.
    pub fn changes(&self, commit: &str, within: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let differing = |filter| {
            self.paths(&["diff", "-z", "--numstat", "--no-renames", filter, commit], within)
        };
        let name = |entry: PathBuf| {
            entry
                .as_os_str()
                .as_bytes()
                .splitn(3, |byte| *byte == b'\t')
                .nth(2)
                .map(|it| PathBuf::from(OsStr::from_bytes(it)))
        };
        let edited: Vec<PathBuf> =
            differing("--diff-filter=MT")?.into_iter().filter_map(name).collect();
        let mut all: Vec<PathBuf> =
            differing("--diff-filter=AMTD")?.into_iter().filter_map(name).collect();
        all.extend(self.paths(&["ls-files", "-z", "--others", "--exclude-standard"], within)?);
        Ok((all, edited))
    }

    /// Writes `commit` into `folder` through a throwaway index, with the submodules that are here.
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
        git(&["checkout-index", "--all", "--force"])?;
        for entry in String::from_utf8_lossy(&git(&["ls-files", "-z", "--stage"])?).split('\0') {
            if let Some((pinned, path)) =
                entry.strip_prefix("160000 ").and_then(|it| it.split_once(" 0\t"))
                && self.top.join(path).join(".git").exists()
            {
                Self { top: self.top.join(path) }.export(pinned, &folder.join(path))?;
            }
        }
        Ok(())
    }
}
