use std::path::PathBuf;

use evidence_analysis::accepted::Accepted;
use evidence_analysis::gates::{ACCEPTED_COUNTS, answers_differ, require_a_verdict};
use evidence_analysis::{Cell, Finding, GateResult, GateStatus, LaneResult, Status, judge, words};
use evidence_engine::lane_file::LaneFile;
use evidence_engine::plan::{Plan, Request};
use evidence_engine::project::Project;
use evidence_engine::{Result, Session, measure, store};
use evidence_report::tables;
use itertools::Itertools;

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

enum Task {
    Count(LaneFile),
    Rejudge(LaneFile, Box<LaneResult>),
    /// Accepted counts whose lane is gone.
    Orphan(String),
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    let request = Request { checking: true, ..args.select.request()? };
    let tasks = tasks(&args, &project, &request)?;
    let session = output::session(&project.root, args.select.sweep.seed)?;
    super::each_lane(tasks, args.json, |task| {
        let (mut result, file) = match task {
            Task::Count(file) => (count(&args, file.clone(), &project, &request, &session)?, file),
            Task::Rejudge(file, mut saved) => {
                saved.adopt(Plan::rules_of(file.clone(), &session)?);
                super::judge_with(&mut saved, project.accepted(&file.name)?, args.strict);
                (*saved, file)
            }
            Task::Orphan(name) => {
                let result = orphan(name, &session);
                return super::show(&result, None, Vec::new, args.json).map(|()| result);
            }
        };
        if result.timing.is_none() {
            require_a_verdict(&mut result);
        }
        super::show(
            &result,
            Some(&file),
            || tables::overview(&result).into_iter().collect(),
            args.json,
        )
        .map(|()| result)
    })
}

fn tasks(args: &Args, project: &Project, request: &Request) -> Result<Vec<Task>> {
    if !args.from.is_empty() {
        let saved = args.from.iter().map(|path| store::load_finished(path)).flatten_ok();
        return saved
            .map(|result| {
                result.and_then(|it| Ok(Task::Rejudge(project.lane(&it.lane)?, it.into())))
            })
            .collect();
    }
    let orphans =
        if args.select.lanes.is_empty() { project.orphaned_counts()? } else { Vec::new() };
    let lanes = match orphans.is_empty() || !project.lane_names()?.is_empty() {
        true => args.select.lanes(project, request)?,
        false => Vec::new(),
    };
    Ok(lanes.into_iter().map(Task::Count).chain(orphans.into_iter().map(Task::Orphan)).collect())
}

fn count(
    args: &Args,
    file: LaneFile,
    project: &Project,
    request: &Request,
    session: &Session,
) -> Result<LaneResult> {
    let path = project.counts_file(&file.name);
    let mut accepted = project.accepted(&file.name)?;
    let mut result = measure(&[&Plan::new(file, request, session)?], None, session)?.remove(0);
    if args.accept {
        output::clear_progress();
        if result.status != Status::Interrupted
            && result.cells.iter().all(Cell::is_ok)
            && !answers_differ(&result)
        {
            let updated = Accepted::of(&result, accepted.take());
            store::save(accepted.insert(updated), &[&path])?;
            let shown = path.strip_prefix(&project.root).unwrap_or(&path).display();
            eprintln!(
                "Accepted {} in {shown}. Commit that file.",
                words::plural(result.cells.len(), "cell")
            );
        } else {
            eprintln!(
                "Nothing was accepted for {}: every cell must first run and give the right answer.",
                result.lane
            );
        }
    }
    super::judge_with(&mut result, accepted, args.strict);
    Ok(result)
}

fn orphan(lane: String, session: &Session) -> LaneResult {
    let message = format!(
        "the lane `{lane}` has accepted counts but no longer exists; move or remove results/{lane}/counts.json"
    );
    let (name, rule) = (ACCEPTED_COUNTS.into(), "the lane exists".into());
    let gate = GateResult {
        name,
        status: GateStatus::Fail,
        rule,
        findings: vec![Finding::new(GateStatus::Fail, "", message)],
    };
    let mut result = session.blank_result(&lane);
    judge(&mut result, Some(gate), false);
    result
}
