//! The evidence markers in a markdown document. Only the bytes between them ever change.

use std::ops::Range;

use evidence_model::words::{likely_misspelling_of, nearest, suggest};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

const OPTIONS: [&str; 2] = ["table", "plot"];
const OWN_LINE: &str = "put this whole marker on a line of its own";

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

/// Markers that are only shown, in a code block or a code span, are left alone. Anything else that
/// resembles a marker is either one or a mistake, since a skipped table would go stale unseen.
pub fn markers(document: &str) -> Result<Vec<Marker>, Mistake> {
    let body = document.trim_start_matches('\u{feff}');
    let skipped = document.len() - body.len();
    let layout = Layout::of(body)?;
    let (mut markers, mut open): (_, Option<Marker>) = (Vec::new(), None);
    let (mut line, mut counted) = (1, 0);
    let unclosed = |marker: Marker| {
        (marker.line, "this marker is never closed; add `<!-- /evidence -->`".to_string())
    };
    for at in marker_like(body).filter(|at| holding(&layout.code, *at).is_none()) {
        line += body[counted..at].matches('\n').count();
        counted = at;
        let html_line = holding(&layout.html_lines, at).map_or("", |span| &body[span.clone()]);
        let inside = inside_marker(&body[at..], html_line).map_err(|why| (line, why.into()))?;
        let line_start = body[..at].rfind('\n').map_or(0, |end| end + 1);
        match (inside.strip_prefix("evidence:"), open.take()) {
            (Some(_), Some(earlier)) => return Err(unclosed(earlier)),
            (Some(words), None) => {
                let rest = &body[line_start..];
                let whole_line = rest.split_inclusive('\n').next().unwrap_or(rest);
                let before = body[line_start..at].chars();
                let prefix = before.map(|c| if c == '>' || c == '\t' { c } else { ' ' }).collect();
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
            (None, Some(marker)) if skipped + line_start < marker.between.start => {
                return Err((line, OWN_LINE.into()));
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
    open.map_or(Ok(()), |marker| Err(unclosed(marker)))?;
    ensure_filling_makes_no_code(document, &markers).map(|()| markers)
}

/// Where a document has code and HTML, in order.
#[derive(Default)]
struct Layout {
    code: Vec<Range<usize>>,
    html_lines: Vec<Range<usize>>,
}

impl Layout {
    fn of(body: &str) -> Result<Self, Mistake> {
        let mut layout = Self::default();
        let mistake =
            |at: usize, why: &str| Err((body[..at].matches('\n').count() + 1, why.into()));
        // Inside these, people indent for looks, and do not mean code.
        let (mut open_elements, mut in_admonition) = (0_usize, false);
        for (event, span) in Parser::new_ext(body, Options::empty()).into_offset_iter() {
            let text = &body[span.clone()];
            match event {
                Event::Html(_) => {
                    let count = |tags: [&str; 2]| tags.map(|it| text.matches(it).count());
                    open_elements += count(["<details", "<div"]).iter().sum::<usize>();
                    let closed = count(["</details", "</div"]).iter().sum();
                    open_elements = open_elements.saturating_sub(closed);
                    layout.html_lines.push(span);
                }
                Event::Start(Tag::Paragraph | Tag::Heading { .. }) => {
                    in_admonition = ["!!! ", "??? ", "=== "].iter().any(|it| text.starts_with(it));
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    if span.end == body.len() && swallows_a_marker(text) {
                        let why = "this code block hides a marker and never ends; close it";
                        return mistake(span.start, why);
                    }
                    layout.code.push(span);
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => {
                    let has_table = text.lines().any(|line| line.trim_start().starts_with('|'));
                    if let Some(at) = marker_like(text).next()
                        && (open_elements > 0 || in_admonition || has_table)
                    {
                        let why = "this marker is indented so far that markdown reads it as code; \
                                   remove the indentation, or show it in a fenced code block";
                        return mistake(span.start + at, why);
                    }
                    layout.code.push(span);
                }
                Event::Code(_) => layout.code.push(span),
                _ => {}
            }
        }
        Ok(layout)
    }
}

fn holding(spans: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    spans.get(spans.partition_point(|span| span.end <= at)).filter(|span| span.contains(&at))
}

/// Where each comment starts that is a marker, or was probably meant as one.
fn marker_like(text: &str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices("<!").map(|(at, _)| at);
    starts.filter(|at| !text[..*at].ends_with('\\') && resembles_marker(&text[at + 2..]))
}

fn resembles_marker(after_opening: &str) -> bool {
    let is_padding = |c: char| c.is_whitespace() || "-–—".contains(c);
    let comment = after_opening.split('<').next().unwrap_or_default();
    let comment = comment.split("-->").next().unwrap_or_default().trim_matches(is_padding);
    let name = comment.trim_start_matches(['/', '\\', ' ']);
    let (word, rest) = name.split_at(name.find(|c: char| !c.is_alphabetic()).unwrap_or(name.len()));
    let is_slip = likely_misspelling_of(word, ["evidence"]).is_some() || word == "evidence";
    if name.len() < comment.len() {
        return is_slip && rest.is_empty() || comment.starts_with("/evidence ");
    }
    let first_argument = rest.split([' ', '\t', '\r', '\n', ':', '=']).find(|it| !it.is_empty());
    let names_result = first_argument.is_some_and(|it| {
        it.starts_with("results/") || it.trim_matches(['"', '\'']).ends_with(".json")
    });
    comment.starts_with("evidence:") || (names_result && nearest(word, ["evidence"]).is_some())
}

/// The text of the marker that `rest` starts with. `html_line` is its line, if that is HTML.
fn inside_marker<'a>(rest: &str, html_line: &'a str) -> Result<&'a str, &'static str> {
    let is_spelt_right = rest.strip_prefix("<!--").map(str::trim_start).is_some_and(|it| {
        it.starts_with("evidence:")
            || it.strip_prefix("/evidence").is_some_and(|it| !it.starts_with(char::is_alphabetic))
    });
    if !is_spelt_right {
        return Err("this is almost a marker; write `<!-- evidence: RESULT -->` before the table \
                    and `<!-- /evidence -->` after it");
    }
    let inside = html_line.trim().strip_prefix("<!--").and_then(|it| it.strip_suffix("-->"));
    inside.filter(|it| !it.contains("-->") && !it.contains("<!")).map(str::trim).ok_or(OWN_LINE)
}

/// A table needs blank lines around it. They end an HTML block, and then the block's lines that are
/// indented by four spaces turn into code. So fill in a sample, and look for new code blocks.
fn ensure_filling_makes_no_code(document: &str, markers: &[Marker]) -> Result<(), Mistake> {
    const SAMPLE: &str = "\u{fffc}";
    let code_starts = |text: &str| -> Vec<usize> {
        let body = text.trim_start_matches('\u{feff}');
        let events = Parser::new_ext(body, Options::empty()).into_offset_iter();
        let blocks = events.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))));
        blocks.map(|(_, span)| span.start + text.len() - body.len()).collect()
    };
    let Some(first) = markers.first() else { return Ok(()) };
    let trial = fill(document, &markers.iter().map(|it| (it, SAMPLE.into())).collect::<Vec<_>>());
    let replaced: Vec<_> = markers.iter().map(|it| it.between.clone()).collect();
    let old = code_starts(document).into_iter().filter(|at| holding(&replaced, *at).is_none());
    let mut old = old.map(|at| document[at..].lines().next());
    let is_new = |at: &usize| old.next() != Some(trial[*at..].lines().next());
    let Some(at) = code_starts(&trial).into_iter().find(is_new) else { return Ok(()) };
    let samples = trial.match_indices(SAMPLE).take_while(|(it, _)| *it <= at).count();
    let why = "a table here would turn the indented lines around it into code; indent the markers \
               and the HTML after them by at most three spaces";
    Err((markers.get(samples.saturating_sub(1)).unwrap_or(first).line, why.into()))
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

    #[test]
    fn whatever_resembles_a_marker_is_refused_with_its_line() {
        for (opening, closing) in [
            ("<!-- evidnce: a.json -->", "<!-- /evidnce -->"),
            ("<!-- Evidence: a.json -->", "<!-- /Evidence -->"),
            ("<!-- evidence : a.json -->", "<!-- / evidence -->"),
            ("<!-- evidence a.json -->", "<!-- end -->"),
            ("<!--- evidence: a.json --->", "<!--- /evidence --->"),
            ("<!— evidence: a.json —>", "<!— /evidence —>"),
            ("<!--\nevidence: a.json\n-->", "<!--\n/evidence\n-->"),
            ("<!-- evidence: a.json\n table=t -->", "<!-- /evidence -->"),
            ("<p><!-- evidence: a.json -->", "</p><!-- /evidence -->"),
            ("<!-- note --> <!-- evidence: a.json -->", "<!-- note --> <!-- /evidence -->"),
            ("    <!-- evidence: a.json -->", "    <!-- /evidence -->"),
        ] {
            let document = format!("# Title\n\n{opening}\n    | stale |\n{closing}\n");
            assert_eq!(markers(&document).map_err(|it| it.0), Err(3), "{opening}");
        }
        let ordinary = "<!DOCTYPE html>\n<!-- Evidence: see below -->\n<!-- source: a.json -->\n\
            <!-- evidence for this is in a.json -->\n<!-- /events -->\n\n\\<!-- evidence: a.json -->";
        assert_eq!(markers(ordinary), Ok(vec![]));
    }

    #[test]
    fn indented_html_is_filled_only_where_it_stays_html() {
        let details = |gap: &str, inner: &str, after: &str| {
            refill(&format!(
                "<details>\n{gap}{inner}<!-- evidence: a.json -->\n{inner}<!-- /evidence -->\n\
                 {after}<p>More</p>\n</details>\n\n    code\n"
            ))
        };
        assert!(details("", "  ", "  ").unwrap().contains("-->\n\n  new\n\n  <!--"));
        assert_eq!(details("", "    ", "").unwrap_err().0, 2);
        assert_eq!(details("", "\t", "").unwrap_err().0, 2);
        assert_eq!(details("", "", "    ").unwrap_err().0, 2);
        assert_eq!(details("\n", "    ", "").unwrap_err().0, 3);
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
