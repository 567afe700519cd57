use evidence_analysis::{Cell, LaneResult, Status};
use evidence_engine::plan::Plan;
use evidence_engine::project::is_plain_name;
use evidence_engine::request::Request;
use evidence_engine::{Result, measure, store};
use evidence_report::tables;
use itertools::Itertools;

use super::lanes;
use crate::options::{self, ExtraGates, Select, TimingOptions};
use crate::output;

const LATEST: &str = "latest";

/// Count, time and judge lanes, and write results/LANE/latest.json
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence run --lane long_context_cost
  evidence run --lane long_context_cost --variant scan --set n=1e4 --gate 'time.p50 <= 1ms'
  evidence run --save release")]
pub struct Args {
    #[command(flatten)]
    gates: ExtraGates,
    /// Also keep the result as results/LANE/NAME.json
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    save: Option<String>,
    /// Print each result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    timing: TimingOptions,
}

fn parse_name(typed: &str) -> std::result::Result<String, String> {
    let name = typed.strip_suffix(".json").unwrap_or(typed);
    match name.to_lowercase().as_str() {
        LATEST | "counts" => Err("evidence writes that file itself; choose another name".into()),
        _ if is_plain_name(name) => Ok(name.into()),
        _ => Err("give a name such as `release`, not a path".into()),
    }
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    let request = Request { gates: args.gates.named(), ..args.select.request()? };
    let (files, orphans) = args.select.lanes_and_orphans(&project, &request)?;
    let targets = |lane: &str| {
        let names = [LATEST].into_iter().chain(args.save.as_deref());
        names.map(|name| project.results_folder(lane).join(format!("{name}.json"))).collect_vec()
    };
    for path in files.iter().flat_map(|file| targets(&file.name)) {
        store::ensure_replaceable::<LaneResult>(&path)?;
    }
    let session = output::session(&project.root, args.select.sweep.seed)?;
    let measured = files.into_iter().map(|file| {
        let accepted = project.accepted(&file.name)?;
        let plan = Plan::new(file, &request, &session)?;
        let mut result = measure(&[&plan], Some(args.timing.effort()), &session)?.remove(0);
        lanes::judge_with(&mut result, accepted, args.timing.strict);
        let mut paths = targets(&result.lane);
        // A run that broke off must not take the place of good evidence.
        let is_broken = !result.cells.iter().all(Cell::is_ok);
        if result.status == Status::Interrupted {
            paths.truncate(1);
        } else if is_broken && paths.get(1).is_some_and(|saved| saved.exists()) {
            paths.truncate(1);
            output::clear_progress();
            eprintln!("Some cells were not measured, so the saved result was left as it was.");
        }
        let saved = store::save(&result, &paths);
        let shown = lanes::show(&result, Some(&plan.file), || tables::all(&result), args.json);
        shown.and(saved).map(|()| result)
    });
    let gone = orphans.iter().map(|name| lanes::orphan(name, &session, args.json));
    lanes::conclude(measured.chain(gone), args.json)
}
