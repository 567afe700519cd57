//! The old side of `evidence compare REF`: another revision, in a tree of its own.

mod cache;
mod git;
mod overlay;

use std::path::{Path, PathBuf};

use evidence_model::Result;
use evidence_model::lane::{Checkout, Lane};

use crate::lane_file::{self, LANE_FILE};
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

    /// The old side of a lane of the project at `root`. None for a lane that is itself the code
    /// under test and that the revision does not have.
    pub fn checkout(&self, today: &Lane, root: &Path) -> Result<Option<Checkout>> {
        let Self(revision) = self;
        overlay::ensure_depends_on_tree(today, root)?;
        let relative = Path::new("lanes").join(&today.name);
        let overlay = overlay::choose(revision, today, &revision.prefix.join(&relative))?;
        let tree = cache::tree(revision, overlay.as_deref().unwrap_or_default())?;
        let root: PathBuf = tree.components().chain(revision.prefix.components()).collect();
        let folder = root.join(&relative);
        let mut lane = Lane { folder: folder.clone(), ..today.clone() };
        let mut committed_rules = None;
        if overlay.is_none() {
            if !folder.join(LANE_FILE).exists() {
                return Ok(None);
            }
            // The old code is started in its own way, at today's sizes.
            let shown = format!("{:.8}:{}/{LANE_FILE}", revision.commit, relative.display());
            lane = lane_file::read(&today.name, &folder.join(LANE_FILE), Path::new(&shown))?;
            committed_rules = Some(lane.rules.clone());
            lane.compare = today.compare.clone();
            for (axis, values) in &mut lane.rules.axes {
                *values = today.rules.axes.get(axis).unwrap_or(values).clone();
            }
        }
        Ok(Some(Checkout {
            lane,
            root,
            stands_for: Some([tree, revision.repository.top.clone()]),
            committed_rules,
        }))
    }
}
