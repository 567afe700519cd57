use evidence_analysis::judge;
use evidence_engine::{measure, plan};
use evidence_model::lane::Choice;
use evidence_model::{Cell, LaneResult, Result, Status};
use evidence_project::store;
use evidence_report::tables;
use itertools::Itertools;

use super::lanes;
use crate::options::{self, ExtraGates, LATEST, Select, TimingOptions};
use crate::output;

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
    #[arg(long, value_name = "NAME", value_parser = options::parse_saved_name)]
    save: Option<String>,
    /// Print each result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    timing: TimingOptions,
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    let choice = Choice { gates: args.gates.named(), ..args.select.choice()? };
    let (chosen, orphans) = args.select.lanes_and_orphans(&project, &choice)?;
    let targets = |lane: &str| {
        let names = [LATEST].into_iter().chain(args.save.as_deref());
        names.map(|name| project.result_file(lane, name)).collect_vec()
    };
    for path in chosen.iter().flat_map(|lane| targets(&lane.name)) {
        store::ensure_replaceable::<LaneResult>(&path)?;
    }
    let session = output::session(&project.root, args.select.sweep.seed)?;
    let measured = chosen.into_iter().map(|lane| {
        let accepted = project.accepted(&lane.name)?;
        let mut plan = plan(lane, &choice, &session)?;
        plan.accepted = accepted;
        let record = measure(&[&plan], Some(args.timing.effort()), &session)?.remove(0);
        let verdicts = judge(&record, &plan.rules, plan.accepted.as_ref(), args.timing.policy());
        let result = LaneResult { record, rules: plan.rules, verdicts };
        let mut paths = targets(&result.record.lane);
        // A run that broke off must not take the place of good evidence.
        let is_broken = !result.record.cells.iter().all(Cell::is_ok);
        if result.verdicts.status == Status::Interrupted {
            paths.truncate(1);
        } else if is_broken && paths.get(1).is_some_and(|saved| saved.exists()) {
            paths.truncate(1);
            output::clear_progress();
            eprintln!("Some cells were not measured, so the saved result was left as it was.");
        }
        let saved = store::save(&result, &paths);
        let shown = lanes::show(&result, Some(&plan.lane), || tables::all(&result), args.json);
        shown.and(saved).map(|()| result)
    });
    let gone = orphans.iter().map(|name| lanes::orphan(name, &session, args.json));
    lanes::conclude(measured.chain(gone), args.json)
}
