use std::path::{Path, PathBuf};

use evidence_model::Status;
use evidence_model::words::plural;
use evidence_model::{Error, Result};
use evidence_project::{lane_file, store};
use evidence_report::terminal;
use rayon::prelude::*;

use crate::output;

/// Check results, comparisons, accepted counts and lane files against their schemas
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evidence validate lanes/*/lane.toml results/*/*.json")]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn execute(args: Args) -> Result<Status> {
    if let Some(missing) = args.files.iter().find(|path| !path.exists() || path.is_dir()) {
        return Err(Error::reading(missing, "there is no such file; give a result or a lane.toml"));
    }
    let mut invalid = 0;
    let outcomes: Vec<_> = args.files.par_iter().map(|it| validate(it)).collect();
    for (path, outcome) in args.files.iter().zip(outcomes) {
        match outcome {
            Ok(()) => output::print(&format!("valid    {}\n", path.display()))?,
            Err(why) => {
                invalid += 1;
                output::print(&format!("invalid  {}\n", path.display()))?;
                eprintln!("{why}");
            }
        }
    }
    let status = if invalid == 0 { Status::Pass } else { Status::Fail };
    let summary =
        format!("{} valid, {invalid} invalid", plural(args.files.len() - invalid, "file"));
    output::print(&terminal::last_line(status, false, &summary))?;
    Ok(status)
}

fn validate(path: &Path) -> Result<()> {
    match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        true => lane_file::read("", path, path).map(drop),
        false => store::load_any(path).map(drop),
    }
}
