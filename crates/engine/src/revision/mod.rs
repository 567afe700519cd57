//! The old side of `evidence compare REF`: another revision, in a tree of its own.

mod cache;
mod git;
mod overlay;

use std::path::{Path, PathBuf};

use evidence_analysis::diff::shared_cells;

use crate::lane_file::LaneFile;
use crate::plan::Plan;
use crate::project::LANE_FILE;
use crate::request::Request;
use crate::{Error, Result, Session};
use git::Repository;

pub struct Revision {
    repository: Repository,
    commit: String,
    /// The project's root, from the top of the repository.
    prefix: PathBuf,
}

impl Revision {
    /// `main...` means the merge base of main and HEAD, as in git.
    pub fn find(root: &Path, typed: &str) -> Result<Self> {
        let repository = Repository::around(root)?;
        let prefix = root.strip_prefix(&repository.top).unwrap_or(Path::new("")).into();
        Ok(Self { commit: repository.resolve(typed)?, repository, prefix })
    }

    pub fn commit(&self) -> &str {
        &self.commit
    }

    /// Both sides of a lane, built, old first. None for a lane that is itself the code under test
    /// and that the revision does not have.
    pub fn sides(
        &self,
        file: LaneFile,
        request: &Request,
        session: &Session,
    ) -> Result<Option<[Plan; 2]>> {
        overlay::ensure_depends_on_tree(&file, &session.root)?;
        let lane = Path::new("lanes").join(&file.name);
        let overlay = overlay::choose(self, &file, &self.prefix.join(&lane))?;
        session.progress(&format!("{}: checking out {:.8}", file.name, self.commit), 0, 0);
        let tree = cache::tree(self, overlay.as_deref().unwrap_or_default())?;
        let root: PathBuf = tree.components().chain(self.prefix.components()).collect();
        let (folder, shown) = (
            root.join(&lane),
            Path::new(&format!("{:.8}:{}", self.commit, lane.display())).join(LANE_FILE),
        );
        let mut old = LaneFile { folder: folder.clone(), ..file.clone() };
        if overlay.is_none() {
            if !folder.join(LANE_FILE).exists() {
                return Ok(None);
            }
            // The old code is started in its own way, at today's sizes.
            old = LaneFile::read(&file.name, &folder.join(LANE_FILE), &shown)?;
            old.spec.compare = file.spec.compare.clone();
            for (axis, values) in &mut old.spec.axes {
                *values = file.spec.axes.get(axis).unwrap_or(values).clone();
            }
        }
        let tops = [tree, self.repository.top.clone()];
        let old = Plan::for_side(old, request, &root, Some(tops), session)?;
        let new = Plan::for_side(file, request, &session.root, None, session)?;
        if shared_cells(&old.blank_result(session), &new.blank_result(session)).is_empty() {
            let name = &new.file.name;
            return Err(Error::BadInput(format!(
                "the two sides of {name} share no cell; compare with a later revision"
            )));
        }
        Ok(Some([old, new]))
    }
}
