//! The old side of `evidence compare REF`: another revision, in a tree of its own.

mod cache;
mod dependencies;
mod git;
mod lane_text;
mod mirror;
mod old_lane;
mod same_program;

use std::path::{Path, PathBuf};

use evidence_model::lane::{Checkout, Lane};
use evidence_model::words::some_of;
use evidence_model::{Error, Result};
use itertools::Itertools;

use crate::lane_file::{self, LANE_FILE};
use cache::CachedTree;
use git::{ProjectAtCommit, Repository};

pub struct Revision(ProjectAtCommit);

impl Revision {
    /// `main...` means the merge base of main and HEAD, as in git.
    pub fn find(root: &Path, typed: &str) -> Result<Self> {
        let repository = Repository::around(root)?;
        let prefix = root.strip_prefix(&repository.top).unwrap_or(Path::new("")).into();
        Ok(Self(ProjectAtCommit { commit: repository.resolve(typed)?, repository, prefix }))
    }

    pub fn commit(&self) -> &str {
        &self.0.commit
    }

    /// The sorted names of the lanes that the revision has.
    pub fn lane_names(&self) -> Result<Vec<String>> {
        let lanes = self.0.prefix.join("lanes");
        let name = |file: &PathBuf| {
            let (name, last) = file.strip_prefix(&lanes).ok()?.iter().collect_tuple()?;
            let name = name.to_str().filter(|it| last == LANE_FILE && !it.starts_with('.'))?;
            Some(name.to_string())
        };
        let files = self.0.repository.files_at(self.commit(), &lanes)?;
        Ok(files.iter().filter_map(name).sorted().collect())
    }

    /// The old side of a lane of the project at `root`. None for a lane that is itself the code
    /// under test and that the revision does not have.
    pub fn checkout(&self, today: &Lane, root: &Path) -> Result<Option<Checkout>> {
        same_program::ensure_has_file(today)?;
        let (tree, lane, committed_rules) =
            match (self.committed_lane(today)?, today.compare.under_test) {
                (None, Some(true)) => return Ok(None),
                (Some(own), None | Some(true)) => {
                    let own = own.map_err(|cause| advise_todays_lane(today, &cause.to_string()))?;
                    let rules = own.rules.clone();
                    let (tree, lane) = self.with_own_copy(own, today)?;
                    (tree, lane, Some(rules))
                }
                (own, _) => {
                    let rules = own.and_then(Result::ok).map(|own| own.rules);
                    (self.with_todays_folder(today)?, today.clone(), rules)
                }
            };
        let old_root: PathBuf = tree.top.components().chain(self.0.prefix.components()).collect();
        let lane = Lane { folder: tree.top.join(self.folder_of(today)), ..lane };
        dependencies::provide(&self.0, &tree, &lane)?;
        let tops = [tree.top, self.0.repository.top.clone()];
        same_program::ensure_sides_can_differ(&lane, today, root, &tops)?;
        Ok(Some(Checkout { lane, root: old_root, stands_for: Some(tops), committed_rules }))
    }

    /// From the top of the repository.
    fn folder_of(&self, lane: &Lane) -> PathBuf {
        self.0.prefix.join("lanes").join(&lane.name)
    }

    /// None if the revision lacks the lane. The inner error says why its file cannot be read.
    fn committed_lane(&self, today: &Lane) -> Result<Option<Result<Lane>>> {
        // The tree is read instead of git's listing, since a lane may lie behind a link or in a
        // submodule.
        let tree = cache::tree(&self.0, &[], &today.compare.shared)?;
        let file = tree.top.join(self.folder_of(today)).join(LANE_FILE);
        let shown = format!("{:.8}:lanes/{}/{LANE_FILE}", self.commit(), today.name);
        Ok(file.exists().then(|| lane_file::read(&today.name, &file, Path::new(&shown))))
    }

    fn with_todays_folder(&self, today: &Lane) -> Result<CachedTree> {
        let (repository, folder) = (&self.0.repository, self.folder_of(today));
        // The revision's files come first, so that those that are gone today make room.
        let files = [repository.files_at(self.commit(), &folder)?, repository.files(&folder)?];
        cache::tree(&self.0, &files.concat(), &today.compare.shared)
    }

    fn with_own_copy(&self, own: Lane, today: &Lane) -> Result<(CachedTree, Lane)> {
        let mut tree = cache::tree(&self.0, &[], &today.compare.shared)?;
        let new_axes = old_lane::new_axes(&own, today);
        if !new_axes.is_empty() {
            let edited = self.edited_programs(today, &tree)?;
            let swept = new_axes.iter().find(|axis| today.rules.axes[**axis].len() > 1);
            if edited.is_empty() {
                // Today's commands may name files that were added to the lane with the axis.
                tree = self.with_todays_folder(today)?;
            } else if let Some(axis) = swept {
                // An old program that ignores the axis would do the same work at every value, and
                // the difference from today's would be blamed on the code.
                let cause = format!(
                    "{} has the new axis `{axis}` and a changed {}, so its old copy cannot run \
                     today's cells",
                    today.name,
                    some_of(edited.iter().map(|path| path.display()), 3)
                );
                return Err(advise_todays_lane(today, &cause));
            }
        }
        Ok((tree, old_lane::measured_like(own, today)))
    }

    /// The files of the revision's lane that differ today, besides the lane file and its notes.
    fn edited_programs(&self, today: &Lane, old: &CachedTree) -> Result<Vec<PathBuf>> {
        let repository = &self.0.repository;
        let mut files = repository.files_at(self.commit(), &self.folder_of(today))?;
        files.retain(|path| {
            let [then, now] =
                [&old.top, &repository.top].map(|top| std::fs::read(top.join(path)).ok());
            then != now
                && !path.ends_with(LANE_FILE)
                && path.extension().is_none_or(|it| it != "md")
        });
        Ok(files)
    }
}

fn advise_todays_lane(lane: &Lane, cause: &str) -> Error {
    Error::BadInput(format!(
        "{cause}\nTo run today's lanes/{} on both sides, set `under_test = false` in its [compare] \
         table. If the lane holds the code under test, compare with a later revision.",
        lane.name
    ))
}
