//! Reading lane.toml, with errors that point at the line.

use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use evidence_analysis::words::suggest;
use evidence_harness::spec::LaneSpec;
use toml::de::DeTable;

use crate::lint::{self, Problem};
use crate::{Error, Result, store};

const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct LaneFile {
    pub name: String,
    pub spec: LaneSpec,
    /// The folder that holds the file.
    pub folder: PathBuf,
    /// The file's path as messages show it.
    pub shown: PathBuf,
    pub built_in: bool,
    pub(crate) text: String,
}

impl LaneFile {
    pub fn read(name: &str, path: &Path, shown: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("."));
        Self::parse(name, store::read_text(path, MAX_BYTES)?, shown, folder)
    }

    pub fn parse(name: &str, text: String, shown: &Path, folder: &Path) -> Result<Self> {
        let (name, folder, shown) = (name.into(), folder.into(), shown.into());
        let mut file =
            Self { name, spec: LaneSpec::default(), folder, shown, built_in: false, text };
        let parsed = toml::from_str::<LaneSpec>(&file.text);
        // A newer file may have keys that we do not know, so its version is the thing to report.
        let version = match &parsed {
            Ok(spec) => spec.version.map(i64::from),
            Err(_) => {
                file.text.parse::<toml::Table>().ok().and_then(|it| it.get("version")?.as_integer())
            }
        };
        if let Some(version) = version.filter(|version| *version != i64::from(LaneSpec::VERSION)) {
            let message = format!(
                "this lane file has format version {version}, and this evidence reads version {}; \
                 upgrade evidence",
                LaneSpec::VERSION
            );
            return Err(file.blame(&Problem::at(&["version"], message)));
        }
        file.spec = parsed.map_err(|cause| file.error(cause.span(), &advise(cause.message())))?;
        lint::lane(&file.spec).map_err(|problem| file.blame(&problem))?;
        if file.spec.folder.is_some() && !file.start_folder().is_dir() {
            return Err(file.blame(&Problem::at(
                &["folder"],
                "there is no such folder; give it relative to this file",
            )));
        }
        Ok(file)
    }

    /// A lane that was put together in memory.
    pub fn from_spec(name: &str, spec: LaneSpec, folder: &Path) -> Result<Self> {
        lint::lane(&spec).map_err(|problem| Error::BadInput(problem.message))?;
        let (shown, text) = Default::default();
        Ok(Self { name: name.into(), spec, folder: folder.into(), shown, built_in: false, text })
    }

    /// Where the lane's programs start.
    pub(crate) fn start_folder(&self) -> PathBuf {
        let written = self.spec.folder.as_ref().map(|relative| self.folder.join(relative));
        written
            .map_or_else(|| self.folder.clone(), |folder| folder.canonicalize().unwrap_or(folder))
    }

    /// The line of the key at `keys`, if the file has it.
    pub fn line_of(&self, keys: &[&str]) -> Option<usize> {
        let (span, depth) = self.locate(keys)?;
        (depth == keys.len()).then(|| self.text[..span.start].matches('\n').count() + 1)
    }

    pub(crate) fn blame(&self, problem: &Problem) -> Error {
        let keys: Vec<&str> = problem.keys.iter().map(String::as_str).collect();
        self.error(self.locate(&keys).map(|(span, _)| span), &problem.message)
    }

    /// The deepest of `keys` that the file has, and how deep that is.
    fn locate(&self, keys: &[&str]) -> Option<(Range<usize>, usize)> {
        let document = DeTable::parse(&self.text).ok()?;
        let (mut table, mut found) = (Some(document.get_ref()), None);
        for (depth, wanted) in keys.iter().enumerate() {
            let entry =
                table.and_then(|table| table.iter().find(|(key, _)| key.get_ref() == wanted));
            let Some((key, value)) = entry else { break };
            (table, found) = (value.get_ref().as_table(), Some((key.span(), depth + 1)));
        }
        found
    }

    fn error(&self, span: Option<Range<usize>>, message: &str) -> Error {
        let path = self.shown.to_string_lossy();
        let Some(span) = span else {
            return Error::BadInput(format!("{path}: {message}").trim_start_matches(": ").into());
        };
        let snippet =
            Snippet::source(&self.text).path(&*path).annotation(AnnotationKind::Primary.span(span));
        let report = [Level::ERROR.no_name().primary_title(message).element(snippet)];
        Error::BadInput(Renderer::plain().render(&report))
    }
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
