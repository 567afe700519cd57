use std::path::PathBuf;

use evidence_analysis::words::suggest;
use evidence_analysis::{Cell, LaneResult, Status};
use evidence_engine::{Error, Result, store};
use evidence_report::{exports, html, markdown, plot, tables};
use itertools::Itertools;

use crate::output;

/// Print saved results as a report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence report results/*/release.json --format html > report.html
  evidence report results/long_context_cost/release.json --format svg > curve.svg")]
pub struct Args {
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "markdown")]
    format: Format,
    /// With --format svg, plot this table's variants and cells
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    /// One self-contained page
    Html,
    /// The first result's first curve
    Svg,
    Csv,
    Junit,
    /// Bencher Metric Format
    Bencher,
    /// github-action-benchmark's customSmallerIsBetter
    GithubAction,
}

pub fn execute(args: Args) -> Result<Status> {
    let results: Vec<LaneResult> =
        args.results.iter().map(|path| store::load_all(path)).flatten_ok().try_collect()?;
    // These formats cannot say that something went wrong, and an empty upload would look fine.
    if matches!(args.format, Format::Bencher | Format::GithubAction)
        && !results.iter().flat_map(|result| &result.cells).any(Cell::is_ok)
    {
        return Err(Error::BadInput("no cell was measured; run the lane again".into()));
    }
    output::print(&match args.format {
        Format::Markdown => results.iter().map(markdown::report).join("\n"),
        Format::Html => html::page(&results),
        Format::Svg => curve(&results[0], args.table.as_deref())?,
        Format::Csv => exports::csv(&results),
        Format::Junit => exports::junit(&results),
        Format::Bencher => format!("{:#}\n", exports::bencher(&results)),
        Format::GithubAction => format!("{:#}\n", exports::github_action(&results)),
    })?;
    Ok(Status::Pass)
}

pub(super) fn table_spec(result: &LaneResult, name: &str) -> Result<evidence_harness::Table> {
    let specs = tables::specs(result);
    let unknown = || {
        Error::BadInput(format!(
            "{} has no table `{name}`; {}",
            result.lane,
            suggest(name, specs.keys())
        ))
    };
    specs.get(name).cloned().ok_or_else(unknown)
}

pub(super) fn curve(result: &LaneResult, table: Option<&str>) -> Result<String> {
    let spec = table.map(|name| table_spec(result, name)).transpose()?;
    let none =
        || Error::BadInput(format!("{} has no curve; run it at two or more sizes", result.lane));
    plot::curves(result, spec.as_ref()).first().map(plot::Curve::file).ok_or_else(none)
}
