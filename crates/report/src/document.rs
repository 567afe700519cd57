//! The evidence markers in a markdown document. Only the bytes between them ever change.

use std::ops::Range;

use evidence_model::words::suggest;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

const OPTIONS: [&str; 2] = ["table", "plot"];

#[derive(Debug, PartialEq)]
pub struct Marker {
    pub line: usize,
    /// Relative to the project's root.
    pub result: String,
    pub table: Option<String>,
    /// An SVG file to write and show, relative to the document.
    pub plot: Option<String>,
    /// What starts each line here, inside a list or a quotation.
    prefix: String,
    line_end: &'static str,
    between: Range<usize>,
}

/// A line number and what is wrong there.
pub type Mistake = (usize, String);

/// Markers that are only shown, in a code block or a code span, are left alone.
pub fn markers(document: &str) -> Result<Vec<Marker>, Mistake> {
    let body = document.trim_start_matches('\u{feff}');
    let skipped = document.len() - body.len();
    let (mut markers, mut open): (_, Option<Marker>) = (Vec::new(), None);
    let (mut line, mut counted) = (1, 0);
    let unclosed = |marker: Marker| {
        (marker.line, "this marker is never closed; add `<!-- /evidence -->`".to_string())
    };
    for (event, span) in Parser::new_ext(body, Options::empty()).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event
            && span.end == body.len()
            && swallows_a_marker(&body[span.clone()])
        {
            let line = line + body[counted..span.start].matches('\n').count();
            return Err((line, "this code block hides a marker and never ends; close it".into()));
        }
        let (Event::Html(html) | Event::InlineHtml(html)) = &event else { continue };
        let Some(comment) = html.trim().strip_prefix("<!--").map(str::trim_start) else { continue };
        if !["evidence:", "/evidence"].iter().any(|word| comment.starts_with(word)) {
            continue;
        }
        line += body[counted..span.start].matches('\n').count();
        counted = span.start;
        let inside = comment
            .strip_suffix("-->")
            .filter(|it| matches!(event, Event::Html(_)) && !it.contains("-->"));
        let inside = inside.ok_or((line, "put this marker on a line of its own".to_string()))?;
        let line_start = body[..span.start].rfind('\n').map_or(0, |end| end + 1);
        match (inside.strip_prefix("evidence:"), open.take()) {
            (Some(_), Some(earlier)) => return Err(unclosed(earlier)),
            (Some(words), None) => {
                let rest = &body[line_start..];
                let whole_line = rest.split_inclusive('\n').next().unwrap_or(rest);
                let before = whole_line.split("<!--").next().unwrap_or_default();
                let prefix =
                    before.chars().map(|c| if c == '>' || c == '\t' { c } else { ' ' }).collect();
                let line_end = if whole_line.ends_with("\r\n") { "\r\n" } else { "\n" };
                let start = skipped + line_start + whole_line.len();
                let blank = Marker {
                    line,
                    result: String::new(),
                    table: None,
                    plot: None,
                    prefix,
                    line_end,
                    between: start..start,
                };
                open = Some(blank.with_words(words).map_err(|why| (line, why))?);
            }
            (None, Some(marker)) => markers
                .push(Marker { between: marker.between.start..skipped + line_start, ..marker }),
            (None, None) => {
                return Err((
                    line,
                    "this closes no marker; remove it, or add the opening one".into(),
                ));
            }
        }
    }
    open.map_or(Ok(markers), |marker| Err(unclosed(marker)))
}

/// Whether a fenced block holds a marker, and has no closing fence.
fn swallows_a_marker(block: &str) -> bool {
    let fence = &block[..block.len() - block.trim_start_matches(['`', '~']).len()];
    block.contains("<!-- evidence:") && !block.trim_end().ends_with(fence)
}

impl Marker {
    fn with_words(mut self, words: &str) -> Result<Self, String> {
        let words = shlex::split(words).ok_or("a quote is not closed")?;
        let path_words =
            words.iter().position(|word| word.ends_with(".json")).map_or(1, |last| last + 1);
        let (path, options) = words
            .split_at_checked(path_words)
            .ok_or("name a result, as in results/LANE/release.json")?;
        self.result = path.join(" ");
        for option in options {
            match option.split_once('=').unwrap_or((option, "")) {
                ("table", name) => self.table = Some(name.into()),
                ("plot", file) => self.plot = Some(file.into()),
                (key, _) => {
                    return Err(format!(
                        "a marker has no option `{key}`; {}",
                        suggest(key, OPTIONS)
                    ));
                }
            }
        }
        Ok(self)
    }
}

/// The document with each marker's markdown between it and its closing marker.
pub fn fill(document: &str, filled: &[(&Marker, String)]) -> String {
    let (mut text, mut done) = (String::with_capacity(document.len()), 0);
    for (marker, markdown) in filled {
        text += &document[done..marker.between.start];
        let mut current = String::new();
        for line in [""].into_iter().chain(markdown.lines()).chain([""]) {
            let prefix = if line.is_empty() { marker.prefix.trim_end() } else { &marker.prefix };
            current.extend([prefix, line, marker.line_end]);
        }
        // An editor's line ends and trailing spaces do not make a table stale.
        let present = &document[marker.between.clone()];
        let is_same = present.lines().map(str::trim_end).eq(current.lines().map(str::trim_end));
        text += if is_same { present } else { &current };
        done = marker.between.end;
    }
    text + &document[done..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn refill(document: &str) -> Result<String, Mistake> {
        Ok(fill(
            document,
            &markers(document)?.iter().map(|it| (it, "new".into())).collect::<Vec<_>>(),
        ))
    }

    #[test]
    fn keeps_line_ends_marks_and_nesting() {
        let windows = "\u{feff}<!-- evidence: a b.json table=t -->\r\nold\r\n<!-- /evidence -->";
        assert_eq!(refill(windows).unwrap(), windows.replace("old", "\r\nnew\r\n"));
        assert_eq!(markers(windows).unwrap()[0].result, "a b.json");
        let edited = "<!-- evidence: a.json -->\n\r\nnew  \n\n<!-- /evidence -->\n";
        assert_eq!(refill(edited).unwrap(), edited);
        let nested = "> - <!-- evidence: a.json -->\n>   <!-- /evidence -->\n";
        assert_eq!(
            refill(nested).unwrap(),
            "> - <!-- evidence: a.json -->\n>\n>   new\n>\n>   <!-- /evidence -->\n"
        );
    }

    #[test]
    fn leaves_shown_markers_alone_and_names_the_line_of_a_broken_one() {
        let shown = "```\n<!-- evidence: a.json -->\n```\n\n    <!-- /evidence -->\n\n`<!-- evidence: a.json -->`\n";
        assert_eq!(markers(shown), Ok(vec![]));
        for broken in [
            "<!-- evidence: a.json -->",
            "<!-- /evidence -->",
            "```sh\n\n<!-- evidence: a.json -->\n<!-- /evidence -->",
            "x <!-- evidence: a.json -->",
            "<!-- evidence: a.json tabel=t -->",
        ] {
            assert_eq!(markers(&format!("# Title\n\n{broken}\n")).unwrap_err().0, 3, "{broken}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn filling_twice_is_filling_once(document in "((> |- |  )?(<!-- evidence: a\\.json -->|<!-- /evidence -->|```|é|<div>|)(\n|\r\n|\r)){0,8}") {
            if let Ok(once) = refill(&document) && let Ok(twice) = refill(&once) {
                prop_assert_eq!(once, twice);
            }
        }
    }
}
