use evidence_analysis::{Status, judge};
use evidence_engine::plan::{Plan, Request};
use evidence_engine::{Result, measure};
use evidence_report::tables;

use crate::options::{self, Select};
use crate::output;

/// Count and judge lanes without timing them: the gate for CI
#[derive(clap::Args)]
pub struct Args {
    /// Print each result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    select: Select,
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    let request = Request { checking: true, ..args.select.request()? };
    let lanes = args.select.lanes(&project, &request)?;
    let session = output::session(&project.root, args.select.sweep.seed)?;
    super::each_lane(lanes, args.json, |lane| {
        let plan = Plan::new(lane, &request, &session)?;
        let mut result = measure(&[&plan], None, &session)?.remove(0);
        judge(&mut result, None, false);
        evidence_analysis::gates::require_a_verdict(&mut result);
        super::show(&result, || tables::overview(&result).into_iter().collect(), args.json)
            .map(|()| result)
    })
}
