use std::path::PathBuf;

use evidence_analysis::{Policy, judge, under_new_rules};
use evidence_engine::{measure, plan, rules_of};
use evidence_model::lane::{Choice, Lane};
use evidence_model::{Accepted, DEFAULT_SEED, LaneResult, Record, Result, Rules, Status, words};
use evidence_project::{Project, store};
use evidence_report::tables;
use itertools::Itertools;

use super::lanes;
use crate::options::{self, ExtraGates, Select};
use crate::output;

/// Count and judge lanes without timing them: the gate for CI
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence check
  evidence check --lane relation_hydration --accept
  evidence check --gate 'slope of cpu.instructions over n <= 1.2'
  evidence check --from results/relation_hydration/release.json")]
pub struct Args {
    /// Record today's counts and answers in results/LANE/counts.json, and hold the lane to them
    #[arg(long)]
    accept: bool,
    /// Judge saved results by today's rules, and measure nothing
    #[arg(long, value_name = "RESULT", num_args = 1.., conflicts_with_all = ["accept", "lanes", "variants", "set", "seed", "instructions", "gates"])]
    from: Vec<PathBuf>,
    /// Fail on a gate that is inconclusive
    #[arg(long)]
    strict: bool,
    /// Print each result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gates: ExtraGates,
    #[command(flatten)]
    select: Select,
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    if !args.from.is_empty() {
        return rejudge(&args, &project);
    }
    let choice = Choice { checking: true, gates: args.gates.named(), ..args.select.choice()? };
    let (chosen, orphans) = args.select.lanes_and_orphans(&project, &choice)?;
    let session = output::session(&project.root, args.select.sweep.seed)?;
    let counted = chosen.into_iter().map(|lane| {
        let read = if args.accept { Project::accepted_to_replace } else { Project::accepted };
        let mut accepted = read(&project, &lane.name)?;
        let mut plan = plan(lane, &choice, &session)?;
        plan.accepted = accepted.clone().filter(|_| !args.accept);
        let record = measure(&[&plan], None, &session)?.remove(0);
        if args.accept {
            accepted = accept(&record, &plan.rules, accepted, &project)?;
        }
        finish(record, plan.rules, accepted, &plan.lane, &args)
    });
    let gone = orphans.iter().map(|name| lanes::orphan(name, &session, args.json));
    lanes::conclude(counted.chain(gone), args.json)
}

fn rejudge(args: &Args, project: &Project) -> Result<Status> {
    let saved = args.from.iter().map(|path| store::load_finished(path)).flatten_ok();
    let saved: Vec<LaneResult> = saved.try_collect()?;
    let today = project.lanes(&saved.iter().map(|it| it.record.lane.clone()).collect_vec())?;
    let session = output::session(&project.root, DEFAULT_SEED)?;
    let judged = saved.into_iter().zip(today).map(|(result, lane)| {
        let (record, rules) = under_new_rules(result, rules_of(lane.clone(), &session)?);
        finish(record, rules, project.accepted(&lane.name)?, &lane, args)
    });
    lanes::conclude(judged, args.json)
}

fn finish(
    record: Record,
    rules: Rules,
    accepted: Option<Accepted>,
    lane: &Lane,
    args: &Args,
) -> Result<LaneResult> {
    let policy = Policy {
        strict: args.strict,
        needs_a_verdict: record.timing.is_none(),
        ..Policy::default()
    };
    let verdicts = judge(&record, &rules, accepted.as_ref(), policy);
    let result = LaneResult { record, rules, verdicts };
    let overview = || tables::overview(&result).into_iter().collect();
    lanes::show(&result, Some(lane), overview, args.json).map(|()| result)
}

/// The counts that hold from now on. Those that break one of the lane's own gates never do.
fn accept(
    record: &Record,
    rules: &Rules,
    earlier: Option<Accepted>,
    project: &Project,
) -> Result<Option<Accepted>> {
    output::clear_progress();
    if judge(record, rules, None, Policy::default()).status != Status::Pass {
        eprintln!("Nothing was accepted for {}: its cells and gates must pass first.", record.lane);
        return Ok(earlier);
    }
    let accepted = evidence_analysis::accept(record, rules, earlier.as_ref());
    let path = project.counts_file(&record.lane);
    store::save(&accepted, &[&path])?;
    let shown = path.strip_prefix(&project.root).unwrap_or(&path).display();
    let cells = words::plural(record.cells.len(), "cell");
    eprintln!("Accepted {cells} in {shown}. Commit that file.");
    Ok(Some(accepted))
}
