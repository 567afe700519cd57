use std::path::PathBuf;

use evidence_model::rules::TableRule;
use evidence_model::words::suggest;
use evidence_model::{Cell, LaneResult, Status};
use evidence_model::{Error, Result};
use evidence_project::store::{self, Any};
use evidence_report::{diff, exports, html, markdown, plot, tables};
use itertools::Itertools;

use crate::output;

/// Print saved results and comparisons as a report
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Markdown,
    /// One self-contained page
    Html,
    /// The first result's first curve
    Svg,
    Csv,
    Junit,
    /// Bencher Metric Format, version 1
    Bencher,
    /// For a Bencher project that is still on version 0
    BencherV0,
    /// github-action-benchmark's customSmallerIsBetter
    GithubAction,
}

pub fn execute(args: Args) -> Result<Status> {
    let (mut results, mut comparisons) = (Vec::new(), Vec::new());
    for path in &args.results {
        let refuse = |why: &str| Err(Error::BadInput(format!("{} {why}", path.display())));
        match store::load_any(path)? {
            Any::Results(all) => results.extend(all),
            Any::Comparisons(all) if matches!(args.format, Format::Markdown | Format::Html) => {
                comparisons.extend(all)
            }
            Any::Comparisons(_) => return refuse("is a comparison; use --format markdown or html"),
            Any::Counts(_) => {
                return refuse("holds accepted counts; give a result of `evidence run`");
            }
        }
    }
    // These formats cannot say that something went wrong, and an empty upload would look fine.
    if matches!(args.format, Format::Bencher | Format::BencherV0 | Format::GithubAction)
        && !results.iter().flat_map(|result| &result.record.cells).any(Cell::is_ok)
    {
        return Err(Error::BadInput("no cell was measured; run the lane again".into()));
    }
    output::print(&match args.format {
        Format::Markdown => results
            .iter()
            .map(markdown::report)
            .chain(comparisons.iter().map(diff::for_pull_request))
            .join("\n"),
        Format::Html => html::page(&results, &comparisons),
        Format::Svg => curve(&results[0], args.table.as_deref())?,
        Format::Csv => exports::csv(&results),
        Format::Junit => exports::junit(&results),
        Format::Bencher => format!("{:#}\n", exports::bencher(&results)),
        Format::BencherV0 => format!("{:#}\n", exports::bencher_v0(&results)),
        Format::GithubAction => format!("{:#}\n", exports::github_action(&results)),
    })?;
    Ok(Status::Pass)
}

pub(super) fn table_rule(result: &LaneResult, name: &str) -> Result<TableRule> {
    let rules = tables::rules(result);
    let unknown = || {
        Error::BadInput(format!(
            "{} has no table `{name}`; {}",
            result.record.lane,
            suggest(name, rules.keys())
        ))
    };
    rules.get(name).cloned().ok_or_else(unknown)
}

pub(super) fn curve(result: &LaneResult, table: Option<&str>) -> Result<String> {
    let rule = table.map(|name| table_rule(result, name)).transpose()?;
    let none = || {
        Error::BadInput(format!("{} has no curve; run it at two or more sizes", result.record.lane))
    };
    plot::curves(result, rule.as_ref()).first().map(plot::Curve::file).ok_or_else(none)
}
