use evidence_analysis::Status;
use evidence_engine::Result;
use evidence_engine::lane_file::LaneFile;
use evidence_report::tables::{Column, Table};
use evidence_report::terminal;
use itertools::Itertools;

use crate::{options, output};

/// List the project's lanes, or the built-in ones
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  evidence list\n  evidence list --json")]
pub struct Args {
    /// Print one JSON object for each lane, on a line of its own
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    let lanes = project.lanes(&project.lane_names()?)?;
    if args.json {
        let line = |lane: &LaneFile| {
            let about = serde_json::json!({
                "name": lane.name,
                "about": lane.spec.about,
                "built_in": lane.built_in,
                "variants": lane.spec.variants.keys().collect_vec(),
                "axes": lane.spec.axes,
            });
            format!("{about}\n")
        };
        output::print(&lanes.iter().map(line).join(""))?;
    } else if lanes.is_empty() {
        eprintln!("There are no lanes yet. Add one with `evidence init`.");
    } else {
        let column =
            |header, cell: fn(&LaneFile) -> String| Column::text(header, lanes.iter().map(cell));
        let columns = vec![
            column("lane", |lane| lane.name.clone()),
            column("variants", |lane| lane.spec.variants.keys().join(", ")),
            column("about", |lane| lane.spec.about.clone()),
        ];
        output::print(&terminal::table(&Table { columns, ..Table::default() }))?;
    }
    Ok(Status::Pass)
}
