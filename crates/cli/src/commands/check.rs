use std::path::PathBuf;

use evidence_analysis::accepted::Accepted;
use evidence_analysis::gates::require_a_verdict;
use evidence_analysis::{DEFAULT_SEED, LaneResult, Status, judge, words};
use evidence_engine::lane_file::LaneFile;
use evidence_engine::plan::Plan;
use evidence_engine::project::Project;
use evidence_engine::request::Request;
use evidence_engine::{Result, measure, store};
use evidence_report::tables;
use itertools::Itertools;

use super::lanes;
use crate::options::{self, Select};
use crate::output;

/// Count and judge lanes without timing them: the gate for CI
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence check
  evidence check --lane relation_hydration --accept
  evidence check --from results/relation_hydration/release.json")]
pub struct Args {
    /// Record today's counts and answers in results/LANE/counts.json, and hold the lane to them
    #[arg(long)]
    accept: bool,
    /// Judge saved results by today's rules, and measure nothing
    #[arg(long, value_name = "RESULT", num_args = 1.., conflicts_with_all = ["accept", "lanes", "variants", "set", "seed"])]
    from: Vec<PathBuf>,
    /// Fail on a gate that is inconclusive
    #[arg(long)]
    strict: bool,
    /// Print each result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    select: Select,
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    if !args.from.is_empty() {
        return rejudge(&args, &project);
    }
    let request = Request { checking: true, ..args.select.request()? };
    let (files, orphans) = args.select.lanes_and_orphans(&project, &request)?;
    let session = output::session(&project.root, args.select.sweep.seed)?;
    let counted = files.into_iter().map(|file| {
        let mut accepted = project.accepted(&file.name)?;
        let plan = Plan::new(file, &request, &session)?;
        let mut result = measure(&[&plan], None, &session)?.remove(0);
        if args.accept {
            accepted = accept(&mut result, accepted, &project)?;
        }
        finish(result, accepted, &plan.file, &args)
    });
    let gone = orphans.iter().map(|name| lanes::orphan(name, &session, args.json));
    lanes::conclude(counted.chain(gone), args.json)
}

fn rejudge(args: &Args, project: &Project) -> Result<Status> {
    let saved = args.from.iter().map(|path| store::load_finished(path)).flatten_ok();
    let saved: Vec<LaneResult> = saved.try_collect()?;
    let files = project.lanes(&saved.iter().map(|result| result.lane.clone()).collect_vec())?;
    let session = output::session(&project.root, DEFAULT_SEED)?;
    let judged = saved.into_iter().zip(files).map(|(mut result, file)| {
        result.adopt(Plan::rules_of(file.clone(), &session)?);
        finish(result, project.accepted(&file.name)?, &file, args)
    });
    lanes::conclude(judged, args.json)
}

fn finish(
    mut result: LaneResult,
    accepted: Option<Accepted>,
    file: &LaneFile,
    args: &Args,
) -> Result<LaneResult> {
    lanes::judge_with(&mut result, accepted, args.strict);
    if result.timing.is_none() {
        require_a_verdict(&mut result);
    }
    let overview = || tables::overview(&result).into_iter().collect();
    lanes::show(&result, Some(file), overview, args.json).map(|()| result)
}

/// The counts that hold from now on. Those that break one of the lane's own gates never do.
fn accept(
    result: &mut LaneResult,
    earlier: Option<Accepted>,
    project: &Project,
) -> Result<Option<Accepted>> {
    output::clear_progress();
    judge(result, None, false);
    if result.status != Status::Pass {
        eprintln!("Nothing was accepted for {}: its cells and gates must pass first.", result.lane);
        return Ok(earlier);
    }
    let (accepted, path) = (Accepted::of(result, earlier), project.counts_file(&result.lane));
    store::save(&accepted, &[&path])?;
    let shown = path.strip_prefix(&project.root).unwrap_or(&path).display();
    let cells = words::plural(result.cells.len(), "cell");
    eprintln!("Accepted {cells} in {shown}. Commit that file.");
    Ok(Some(accepted))
}
