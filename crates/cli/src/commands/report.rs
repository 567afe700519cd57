use std::path::PathBuf;

use evidence_analysis::{LaneResult, Status};
use evidence_engine::{Result, store};
use evidence_report::markdown;
use itertools::Itertools;

use crate::output;

/// Print saved results as a report
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "markdown")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
}

pub fn execute(args: Args) -> Result<Status> {
    let results: Vec<LaneResult> =
        args.results.iter().map(|path| store::load_all(path)).flatten_ok().try_collect()?;
    output::print(&match args.format {
        Format::Markdown => results.iter().map(markdown::report).join("\n"),
    })?;
    Ok(Status::Pass)
}
