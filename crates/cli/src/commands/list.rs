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
    let names = project.lane_names()?;
    if args.json {
        output::print(&project.map_lanes(&names, json_line)?.concat())?;
    } else if names.is_empty() {
        eprintln!("There are no lanes yet. Add one with `evidence init`.");
    } else {
        let row = |LaneFile { spec, .. }| (spec.variants.keys().join(", "), spec.about);
        let (variants, about): (Vec<_>, Vec<_>) =
            project.map_lanes(&names, row)?.into_iter().unzip();
        let columns = [("lane", names), ("variants", variants), ("about", about)];
        let columns = columns.map(|(header, cells)| Column::text(header, cells)).into();
        output::print(&terminal::table(&Table { columns, ..Table::default() }))?;
    }
    Ok(Status::Pass)
}

fn json_line(lane: LaneFile) -> String {
    let about = serde_json::json!({
        "name": lane.name,
        "about": lane.spec.about,
        "built_in": lane.built_in,
        "variants": lane.spec.variants.keys().collect_vec(),
        "axes": lane.spec.axes,
    });
    format!("{about}\n")
}
