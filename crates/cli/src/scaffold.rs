//! Writing a new lane's folder. Nothing that exists is replaced, and a failure leaves no trace.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use evidence_model::{Error, Result};
use evidence_project::lane_file::spec::LaneSpec;
use evidence_project::schema;
use evidence_project::{Project, is_plain_name};

const IGNORE_RULE: &str = "results/*/latest.json";

/// The folder that the lane would have, if the name is free.
pub fn vacant_folder(project: &Project, name: &str) -> Result<PathBuf> {
    let folder = project.lane_folder(name);
    if !is_plain_name(name) {
        return Err(Error::BadInput(format!(
            "`{name}` cannot name a lane; use a plain name such as list_orders"
        )));
    }
    if folder.symlink_metadata().is_ok() {
        return Err(Error::BadInput(format!("lanes/{name} already exists; choose another name")));
    }
    Ok(folder)
}

/// Writes `files` into the lane's folder, with the schema and the ignore rule that lanes share.
pub fn write_lane(project: &Project, name: &str, files: &[(String, String)]) -> Result<()> {
    draft_lane(project, name, files).map(Draft::keep)
}

/// As [`write_lane`], for a command that can still fail afterwards.
pub fn draft_lane(project: &Project, name: &str, files: &[(String, String)]) -> Result<Draft> {
    let folder = vacant_folder(project, name)?;
    let mut draft = Draft(Vec::new());
    let mut create =
        |path: &Path, text: &str| draft.create(path, text).map_err(|it| Error::writing(path, it));
    files.iter().try_for_each(|(path, text)| create(&folder.join(path), text))?;
    let schema_file = project.root.join("lanes/lane.schema.json");
    if !schema_file.exists() {
        create(&schema_file, &format!("{:#}\n", schema::of::<LaneSpec>()))?;
    }
    let ignore_file = project.root.join(".gitignore");
    draft.add_ignore_rule(&ignore_file).map_err(|it| Error::writing(&ignore_file, it))?;
    Ok(draft)
}

/// Changes on disk, which are undone when this is dropped without [`Draft::keep`].
pub struct Draft(Vec<Change>);

enum Change {
    NewFolder(PathBuf),
    NewFile(PathBuf),
    Appended { file: File, old_length: u64 },
}

impl Draft {
    pub fn keep(mut self) {
        self.0.clear();
    }

    fn create(&mut self, path: &Path, text: &str) -> io::Result<()> {
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|it| !it.exists()).collect();
        for folder in missing.into_iter().rev() {
            match fs::create_dir(folder) {
                Ok(()) => self.0.push(Change::NewFolder(folder.into())),
                // Another `init` made it meanwhile.
                Err(_) if folder.is_dir() => {}
                Err(cause) => return Err(cause),
            }
        }
        let mut file = File::create_new(path)?;
        self.0.push(Change::NewFile(path.into()));
        file.write_all(text.as_bytes())
    }

    fn add_ignore_rule(&mut self, path: &Path) -> io::Result<()> {
        if path.symlink_metadata().is_err() {
            return self.create(path, &format!("{IGNORE_RULE}\n"));
        }
        let rules = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        if rules.lines().any(|rule| [IGNORE_RULE, "latest.json"].contains(&rule.trim())) {
            return Ok(());
        }
        let end = if rules.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = if rules.is_empty() || rules.ends_with('\n') { "" } else { end };
        let mut file = File::options().append(true).open(path)?;
        let old_length = file.metadata()?.len();
        self.0.push(Change::Appended { file: file.try_clone()?, old_length });
        write!(file, "{gap}{IGNORE_RULE}{end}")
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        for change in self.0.drain(..).rev() {
            // The failure that led here is the one to report.
            let _ = match change {
                Change::NewFolder(path) => fs::remove_dir(path),
                Change::NewFile(path) => fs::remove_file(path),
                Change::Appended { file, old_length } => file.set_len(old_length),
            };
        }
    }
}
