use evidence_analysis::{LaneResult, Status};
use evidence_engine::plan::{Plan, Request};
use evidence_engine::project::is_plain_name;
use evidence_engine::{Result, measure, store};
use evidence_report::tables;
use itertools::Itertools;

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
    let lanes = args.select.lanes(&project, &request)?;
    let targets = |lane: &str| {
        let names = [LATEST].into_iter().chain(args.save.as_deref());
        names.map(|name| project.results_folder(lane).join(format!("{name}.json"))).collect_vec()
    };
    for path in lanes.iter().flat_map(|lane| targets(&lane.name)) {
        store::ensure_replaceable::<LaneResult>(&path)?;
    }
    let session = output::session(&project.root, args.select.sweep.seed)?;
    super::each_lane(lanes, args.json, |lane| {
        let accepted = project.accepted(&lane.name)?;
        let plan = Plan::new(lane, &request, &session)?;
        let mut result = measure(&[&plan], Some(args.timing.effort()), &session)?.remove(0);
        super::judge_with(&mut result, accepted, args.timing.strict);
        let mut paths = targets(&result.lane);
        if result.status == Status::Interrupted {
            paths.truncate(1);
        }
        let saved = store::save(&result, &paths);
        super::show(&result, Some(&plan.file), || tables::all(&result), args.json)
            .and(saved)
            .map(|()| result)
    })
}
