//! One file for each command.

pub mod check;
pub mod compare;
pub mod docs;
pub mod init;
pub mod list;
pub mod manuals;
pub mod report;
pub mod run;
pub mod time;
pub mod validate;

use evidence_analysis::accepted::Accepted;
use evidence_analysis::{LaneResult, Status};
use evidence_engine::lane_file::LaneFile;
use evidence_engine::{Error, Result, interrupt};

use crate::{exit, github, output};

/// Does `work` for each lane in turn, and states the verdict over all of them.
fn each_lane<T>(
    lanes: Vec<T>,
    json: bool,
    mut work: impl FnMut(T) -> Result<LaneResult>,
) -> Result<Status> {
    let mut results = Vec::new();
    for lane in lanes.into_iter().take_while(|_| !interrupt::requested()) {
        let outcome = work(lane);
        output::clear_progress();
        match outcome {
            Ok(mut result) => {
                // Only the verdicts are needed from here on.
                result.cells.retain(|cell| !cell.is_ok());
                results.push(result);
            }
            Err(Error::Interrupted) => break,
            Err(error) => {
                let earlier = results.iter().map(|result| result.status).max().unwrap_or_default();
                let outcome = Err(error);
                let outranked = exit::number(&Ok(earlier)) > exit::number(&outcome);
                return outcome.map_err(|error| {
                    if outranked { Error::Unmeasured(error.to_string()) } else { error }
                });
            }
        }
    }
    output::conclude(&results, json)
}

fn judge_with(result: &mut LaneResult, accepted: Option<Accepted>, strict: bool) {
    evidence_analysis::judge(result, accepted.map(|accepted| accepted.judge(result)), strict);
}

/// Prints a judged lane, as a line of JSON or for people.
fn show(
    result: &LaneResult,
    file: Option<&LaneFile>,
    tables: impl FnOnce() -> Vec<evidence_report::tables::Table>,
    json: bool,
) -> Result<()> {
    output::clear_progress();
    output::tell(&github::publish(result, file), json)?;
    if json {
        return output::json_line(result);
    }
    output::print(&github::defuse(evidence_report::terminal::lane(result, &tables()) + "\n"))
}
