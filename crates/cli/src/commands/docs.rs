use std::collections::hash_map::{Entry, HashMap};
use std::path::{Component, Path, PathBuf};

use evidence_model::words::{plural, some_of};
use evidence_model::{Error, LaneDiff, Result};
use evidence_model::{LaneResult, Status};
use evidence_project::store::{self, Any};
use evidence_report::document::{self, Marker};
use evidence_report::{diff, markdown, plot, tables, terminal};
use indexmap::IndexMap;
use itertools::Itertools;
use similar::TextDiff;

use super::report::{curve, table_rule};
use crate::{options, output};

const MAX_BYTES: u64 = 256 << 20;

/// Rewrite the evidence tables in markdown files from saved results
#[derive(clap::Args)]
#[command(after_help = "A table goes between two lines like these:
  <!-- evidence: results/LANE/release.json table=NAME -->
  <!-- /evidence -->

Examples:
  evidence docs README.md docs/*.md
  evidence docs README.md docs/*.md --check")]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write nothing: print a diff and fail if a table is stale
    #[arg(long)]
    check: bool,
}

/// What a marker can name.
enum Evidence {
    Result(Box<LaneResult>),
    Comparison(Box<LaneDiff>),
}

impl Evidence {
    fn load(path: &Path) -> Result<Self> {
        let (status, evidence) = match store::load_any(path)? {
            Any::Results(all) => {
                store::only(all, path).map(|it| (it.verdicts.status, Self::Result(it.into())))?
            }
            Any::Comparisons(all) => {
                store::only(all, path).map(|it| (it.status, Self::Comparison(it.into())))?
            }
            Any::Counts(_) => {
                return Err(Error::reading(path, "it holds accepted counts; name a result"));
            }
        };
        store::ensure_finished(status, path).map(|()| evidence)
    }
}

struct Generator {
    root: PathBuf,
    results: HashMap<String, Evidence>,
    rendered: HashMap<(String, Option<String>), String>,
    /// Each file's text as it is and as it should be.
    files: IndexMap<PathBuf, [String; 2]>,
    markers: usize,
}

pub fn execute(args: Args) -> Result<Status> {
    let (results, rendered, files) = Default::default();
    let mut generator =
        Generator { root: options::project()?.root, results, rendered, files, markers: 0 };
    // Everything is generated first, so that a mistake in one file leaves all as they were.
    args.files.iter().unique().try_for_each(|path| generator.document(path))?;
    if generator.markers == 0 {
        return Err(Error::BadInput(format!(
            "there is no marker outside code blocks in {}; name the files that hold the tables, \
             or add `<!-- evidence: results/LANE/release.json -->` and `<!-- /evidence -->`",
            some_of(args.files.iter().map(|path| path.display()), 5)
        )));
    }
    let stale = generator.files.iter().filter(|(_, [old, new])| old != new).collect_vec();
    for (path, [old, new]) in &stale {
        if args.check {
            let mut differ = TextDiff::configure();
            let diff = differ.timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
            let name = path.to_string_lossy();
            output::print(&diff.unified_diff().header(&name, &name).to_string())?;
        } else {
            store::write_atomically(path, new.as_bytes())?;
            eprintln!("Wrote {}.", path.display());
        }
    }
    let (status, summary) = match (stale.len(), args.check) {
        (0, _) => (Status::Pass, format!("{} up to date", plural(generator.markers, "table"))),
        (files, true) => (
            Status::Fail,
            format!("{} stale; run `evidence docs` without --check", plural(files, "file")),
        ),
        (files, false) => (Status::Pass, format!("{} rewritten", plural(files, "file"))),
    };
    output::print(&terminal::last_line(status, false, &summary)).map(|()| status)
}

impl Generator {
    fn document(&mut self, path: &Path) -> Result<()> {
        let at =
            |line: usize, why: String| Error::BadInput(format!("{}:{line}: {why}", path.display()));
        let text = store::read_text(path, MAX_BYTES)?;
        let markers = document::markers(&text).map_err(|(line, why)| at(line, why))?;
        let filled = markers.iter().map(|it| {
            Ok((it, self.content(it, path).map_err(|why| at(it.line, why.to_string()))?))
        });
        let current = document::fill(&text, &filled.collect::<Result<Vec<_>>>()?);
        self.markers += markers.len();
        self.files.insert(path.into(), [text, current]);
        Ok(())
    }

    fn content(&mut self, marker: &Marker, document: &Path) -> Result<String> {
        let evidence = match self.results.entry(marker.result.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(Evidence::load(&self.root.join(&marker.result))?),
        };
        let result = match evidence {
            Evidence::Result(result) => result,
            Evidence::Comparison(it) if marker.table.is_none() && marker.plot.is_none() => {
                return Ok(diff::for_document(it));
            }
            Evidence::Comparison(_) => {
                let why = "a comparison has one table and no plot; remove the marker's options";
                return Err(Error::BadInput(why.into()));
            }
        };
        let Some(name) = &marker.plot else {
            return Ok(match self.rendered.entry((marker.result.clone(), marker.table.clone())) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(slot) => {
                    slot.insert(tables_of(result, marker.table.as_deref())?).clone()
                }
            });
        };
        let stays_below =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        if !stays_below || !name.ends_with(".svg") || name.contains(['<', '>', '\\']) {
            return Err(Error::BadInput(
                "`plot` must name an .svg file in or below the document's folder".into(),
            ));
        }
        let path = document.with_file_name(name);
        let old = if path.exists() { store::read_text(&path, MAX_BYTES)? } else { String::new() };
        if !old.trim().is_empty() && !plot::is_ours(&old) {
            return Err(Error::BadInput(format!(
                "{name} is not a plot that evidence drew; choose another name, or remove the file"
            )));
        }
        let mut new = curve(result, marker.table.as_deref())?;
        if old.ends_with("\r\n") {
            new = new.replace('\n', "\r\n");
        }
        if self.files.insert(path, [old, new.clone()]).is_some_and(|[_, other]| other != new) {
            return Err(Error::BadInput(format!(
                "another marker draws a different plot in {name}; rename one"
            )));
        }
        Ok(format!(
            "![Curve of {}](<{name}>)\n\n{}",
            markdown::escape(&result.record.lane),
            markdown::caption(result)
        ))
    }
}

fn tables_of(result: &LaneResult, name: Option<&str>) -> Result<String> {
    let shown = match name {
        Some(name) => tables::build(result, name, &table_rule(result, name)?).into_iter().collect(),
        None => tables::all(result),
    };
    if shown.is_empty() {
        return Err(Error::BadInput(
            "the result has no figures for this table; save a full run of the lane".into(),
        ));
    }
    let captioned = shown.iter().map(|table| {
        let title = if name.is_some() {
            String::new()
        } else {
            format!("**{}**\n\n", markdown::escape(&table.name))
        };
        format!("{title}{}\n{}", markdown::table(table), markdown::caption(result))
    });
    Ok(captioned.collect_vec().join("\n"))
}
