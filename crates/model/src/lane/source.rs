//! The text of a lane file, kept so that an error can show the line at fault.

use std::ops::Range;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use toml::de::DeTable;

use crate::error::Error;
use crate::problem::Problem;

/// Empty for a lane that was put together in memory.
#[derive(Clone, Default)]
pub struct LaneSource {
    /// The file's path as messages show it.
    pub shown: PathBuf,
    pub text: String,
}

impl LaneSource {
    /// The line of the key at `keys`, if the file has it.
    pub fn line_of(&self, keys: &[&str]) -> Option<usize> {
        let (span, depth) = self.locate(keys)?;
        (depth == keys.len()).then(|| self.text[..span.start].matches('\n').count() + 1)
    }

    pub fn blame(&self, problem: &Problem) -> Error {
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

    pub fn error(&self, span: Option<Range<usize>>, message: &str) -> Error {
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
