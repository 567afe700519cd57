use evidence_model::Result;
use evidence_model::Status;
use evidence_model::lane::Lane;
use evidence_report::{TextColumn, TextTable, terminal};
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
        let row = |Lane { rules, .. }| (rules.variants.keys().join(", "), rules.about);
        let (variants, about): (Vec<_>, Vec<_>) =
            project.map_lanes(&names, row)?.into_iter().unzip();
        let columns = [("lane", names), ("variants", variants), ("about", about)];
        let columns = columns.map(|(header, cells)| TextColumn::text(header, cells)).into();
        output::print(&terminal::table(&TextTable { columns, ..TextTable::default() }))?;
    }
    Ok(Status::Pass)
}

fn json_line(lane: Lane) -> String {
    let about = serde_json::json!({
        "name": lane.name,
        "about": lane.rules.about,
        "built_in": lane.is_built_in,
        "variants": lane.rules.variants.keys().collect_vec(),
        "axes": lane.rules.axes,
    });
    format!("{about}\n")
}
