//! Finding the project's root and its lanes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use evidence_model::lane::Lane;
use evidence_model::words::suggest;
use evidence_model::{Accepted, Error, Result};
use rayon::prelude::*;

use crate::lane_file::{self, LANE_FILE};
use crate::{store, stray_lanes};

const COUNTS_FILE: &str = "counts.json";

/// The name and lane file of each lane that is compiled in.
pub type BuiltIn = Vec<(&'static str, &'static str)>;

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    built_in: BuiltIn,
}

impl Project {
    /// The nearest folder, from `folder` upward, that holds `lanes/`; otherwise `folder`.
    pub fn around(folder: &Path, built_in: BuiltIn) -> Self {
        let root = folder.ancestors().find(|above| above.join("lanes").is_dir());
        Self { root: root.unwrap_or(folder).into(), built_in }
    }

    pub fn lane_folder(&self, lane: &str) -> PathBuf {
        self.root.join("lanes").join(lane)
    }

    /// results/LANE/NAME.json
    pub fn result_file(&self, lane: &str, name: &str) -> PathBuf {
        self.results_folder(lane).join(format!("{name}.json"))
    }

    fn results_folder(&self, lane: &str) -> PathBuf {
        self.root.join("results").join(lane)
    }

    pub fn counts_file(&self, lane: &str) -> PathBuf {
        self.results_folder(lane).join(COUNTS_FILE)
    }

    pub fn accepted(&self, lane: &str) -> Result<Option<Accepted>> {
        let path = self.counts_file(lane);
        is_there(&path).then(|| store::only(store::load_all(&path)?, &path)).transpose()
    }

    /// The same for `--accept`, which also mends a merge conflict.
    pub fn accepted_to_replace(&self, lane: &str) -> Result<Option<Accepted>> {
        let path = self.counts_file(lane);
        if is_there(&path) { store::load_counts_to_replace(&path) } else { Ok(None) }
    }

    /// The names that have accepted counts but no lane, as after a lane was renamed.
    pub fn orphaned_counts(&self) -> Result<Vec<String>> {
        let folder = self.root.join("results");
        let mut names =
            if folder.is_dir() { folders_with(&folder, COUNTS_FILE)? } else { Vec::new() };
        names.retain(|name| {
            !is_there(&self.lane_folder(name).join(LANE_FILE))
                && self.built_in.iter().all(|it| it.0 != name)
        });
        Ok(names)
    }

    /// The project's lanes, or the built-in ones where there is no `lanes/`.
    pub fn lane_names(&self) -> Result<Vec<String>> {
        if !self.has_lanes_folder() {
            return Ok(self.built_in.iter().map(|(name, _)| name.to_string()).collect());
        }
        let folder = self.root.join("lanes");
        let names = folders_with(&folder, LANE_FILE)?;
        stray_lanes::refuse_any(&folder, &names).map(|()| names)
    }

    pub fn lanes(&self, names: &[String]) -> Result<Vec<Lane>> {
        self.map_lanes(names, |file| file)
    }

    /// What `keep` takes from each lane. The first lane that cannot be read is the error.
    pub fn map_lanes<T: Send>(
        &self,
        names: &[String],
        keep: impl Fn(Lane) -> T + Sync,
    ) -> Result<Vec<T>> {
        let read = names.par_iter().map(|name| self.lane(name).map(&keep));
        read.collect::<Vec<_>>().into_iter().collect()
    }

    pub fn has_lanes_folder(&self) -> bool {
        self.root.join("lanes").is_dir()
    }

    /// A lane file on disk wins over a built-in lane of the same name.
    fn lane(&self, name: &str) -> Result<Lane> {
        let path = self.lane_folder(name).join(LANE_FILE);
        let shown = Path::new("lanes").join(name).join(LANE_FILE);
        let on_disk = is_plain_name(name).then(|| lane_file::read(name, &path, &shown));
        if let Some(read) = on_disk.filter(|read| read.is_ok() || is_there(&path)) {
            return read;
        }
        if let Some((_, text)) = self.built_in.iter().find(|(known, _)| *known == name) {
            let file = lane_file::parse(name, text.to_string(), &shown, &self.root)?;
            return Ok(Lane { is_built_in: true, ..file });
        }
        let built_in = self.built_in.iter().map(|(name, _)| name.to_string());
        let known: indexmap::IndexSet<_> = self.lane_names()?.into_iter().chain(built_in).collect();
        Err(Error::BadInput(format!("there is no lane `{name}`; {}", suggest(name, known))))
    }
}

/// Whether `name` can be one part of a path without leaving its folder.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', '\0'])
}

/// A dangling link or a file that may not be read is there, and reading it says what is wrong.
fn is_there(path: &Path) -> bool {
    let missing = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
    !path.symlink_metadata().is_err_and(|cause| missing(cause.kind()))
}

/// The sorted names of the folders in `parent` that hold `file`.
fn folders_with(parent: &Path, file: &str) -> Result<Vec<String>> {
    let entries: std::io::Result<Vec<_>> = parent.read_dir().and_then(Iterator::collect);
    let entries = entries.map_err(|cause| Error::reading(parent, cause))?;
    let holding = entries.par_iter().filter(|entry| is_there(&entry.path().join(file)));
    let names = holding.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut names: Vec<String> = names.filter(|name| is_plain_name(name)).collect();
    names.sort();
    Ok(names)
}
