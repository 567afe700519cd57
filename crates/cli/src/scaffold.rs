//! Writing a new lane's folder. Nothing that exists is ever replaced.

use std::fs::{self, File};
use std::io::Write;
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
    let folder = vacant_folder(project, name)?;
    files.iter().try_for_each(|(path, text)| create(&folder.join(path), text))?;
    let schema_file = project.root.join("lanes/lane.schema.json");
    if !schema_file.exists() {
        create(&schema_file, &format!("{:#}\n", schema::of::<LaneSpec>()))?;
    }
    let ignore_file = project.root.join(".gitignore");
    let rules = String::from_utf8_lossy(&fs::read(&ignore_file).unwrap_or_default()).into_owned();
    if rules.lines().any(|rule| [IGNORE_RULE, "latest.json"].contains(&rule.trim())) {
        return Ok(());
    }
    let end = if rules.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if rules.is_empty() || rules.ends_with('\n') { "" } else { end };
    let file = File::options().create(true).append(true).open(&ignore_file);
    file.and_then(|mut file| write!(file, "{gap}{IGNORE_RULE}{end}"))
        .map_err(|it| Error::writing(&ignore_file, it))
}

fn create(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| File::create_new(path)?.write_all(text.as_bytes()))
        .map_err(|it| Error::writing(path, it))
}
