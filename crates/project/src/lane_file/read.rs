//! Reading lane.toml, with errors that point at the line.

use std::path::Path;

use evidence_model::lane::{Lane, LaneSource};
use evidence_model::words::suggest;
use evidence_model::{Error, Problem, Result};

use super::convert;
use super::spec::LaneSpec;
use crate::store::read_text;

pub const LANE_FILE: &str = "lane.toml";
const MAX_BYTES: u64 = 4 << 20;

/// `shown` is the file's path as messages show it.
pub fn read(name: &str, path: &Path, shown: &Path) -> Result<Lane> {
    let folder = path.parent().unwrap_or(Path::new("."));
    parse(name, read_text(path, MAX_BYTES)?, shown, folder)
}

pub fn parse(name: &str, text: String, shown: &Path, folder: &Path) -> Result<Lane> {
    let source = LaneSource { shown: shown.into(), text };
    let parsed = toml::from_str::<LaneSpec>(&source.text);
    // A newer file may have keys that we do not know, so its version is the thing to report.
    let version = match &parsed {
        Ok(spec) => spec.version.map(i64::from),
        Err(_) => {
            source.text.parse::<toml::Table>().ok().and_then(|it| it.get("version")?.as_integer())
        }
    };
    if let Some(version) = version.filter(|version| *version != i64::from(LaneSpec::VERSION)) {
        let message = format!(
            "this lane file has format version {version}, and this evidence reads version {}; \
             upgrade evidence",
            LaneSpec::VERSION
        );
        return Err(source.blame(&Problem::at(&["version"], message)));
    }
    let spec = parsed.map_err(|cause| source.error(cause.span(), &advise(cause.message())))?;
    let lane = convert::lane(name, &spec, folder).map_err(|problem| source.blame(&problem))?;
    if lane.start_in.is_some() && !lane.start_folder().is_dir() {
        let message = "there is no such folder; give it relative to this file";
        return Err(source.blame(&Problem::at(&["folder"], message)));
    }
    Ok(Lane { source, ..lane })
}

/// A lane that was put together in memory.
pub fn from_spec(name: &str, spec: &LaneSpec, folder: &Path) -> Result<Lane> {
    convert::lane(name, spec, folder).map_err(|problem| Error::BadInput(problem.message))
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into the nearest right name.
fn advise(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(key)) => {
            format!("unknown key `{key}`; {}", suggest(key, quoted))
        }
        (Some("unknown variant"), Some(word)) => {
            format!("unknown value `{word}`; {}", suggest(word, quoted))
        }
        _ => message.into(),
    }
}
