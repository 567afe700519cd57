//! Files under lanes/ that were meant as a lane file, and would be skipped without a word.

use std::path::{Path, PathBuf};

use evidence_model::words::{likely_misspelling_of, some_of};
use evidence_model::{Error, Result};

use crate::lane_file::LANE_FILE;

const SETTINGS_EXTENSIONS: [&str; 9] =
    ["", "toml", "yaml", "yml", "json", "ini", "cfg", "conf", "txt"];
/// A shared folder may hold a file from which lanes are made.
const TEMPLATE_EXTENSIONS: [&str; 6] = ["tmpl", "template", "in", "j2", "example", "sample"];

/// `lanes` are the sorted names of the folders that do hold a lane file.
pub(crate) fn refuse_any(lanes_folder: &Path, lanes: &[String]) -> Result<()> {
    let mut strays = Vec::new();
    for (name, path) in entries(lanes_folder) {
        if name.starts_with('.') || lanes.binary_search(&name).is_ok() {
            continue;
        }
        strays.extend((name == LANE_FILE).then(|| path.clone()));
        for (name, path) in entries(&path) {
            let is_misnamed = resembles_lane_file(&name) && !path.is_dir();
            let too_deep = Some(path.join(LANE_FILE)).filter(|it| it.is_file());
            strays.extend(too_deep.or(is_misnamed.then_some(path)));
        }
    }
    if strays.is_empty() {
        return Ok(());
    }
    strays.sort();
    let root = lanes_folder.parent().unwrap_or(lanes_folder);
    let shown = strays.iter().map(|path| path.strip_prefix(root).unwrap_or(path).display());
    Err(Error::BadInput(format!(
        "{} would never run; a lane's file must be lanes/NAME/{LANE_FILE}, so rename it, or \
         start its folder's name with a dot to set it aside",
        some_of(shown, 5)
    )))
}

/// Nothing, if `folder` is a file or cannot be listed.
fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path()))
}

fn resembles_lane_file(name: &str) -> bool {
    let name = name.trim().trim_start_matches('.').to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_copy = name.contains(LANE_FILE) || (stem.starts_with("lane ") && extension == "toml");
    (is_copy && !TEMPLATE_EXTENSIONS.contains(&extension))
        || (stem == "lane" && SETTINGS_EXTENSIONS.contains(&extension))
        || likely_misspelling_of(&name, [LANE_FILE]).is_some()
}
