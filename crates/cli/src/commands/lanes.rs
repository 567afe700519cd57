//! What the commands that judge lanes share.

use evidence_analysis::accepted::Accepted;
use evidence_analysis::{LaneResult, Status, judge};
use evidence_engine::lane_file::LaneFile;
use evidence_engine::{Error, Result, Session, interrupt};
use evidence_report::tables::Table;
use evidence_report::terminal;

use crate::{exit, github, output};

/// Takes each lane's result as it is worked out, and states the verdict over all of them.
pub fn conclude(
    mut outcomes: impl Iterator<Item = Result<LaneResult>>,
    json: bool,
) -> Result<Status> {
    let mut results: Vec<LaneResult> = Vec::new();
    while !interrupt::requested()
        && let Some(outcome) = outcomes.next()
    {
        output::clear_progress();
        match outcome {
            Ok(LaneResult { lane, status, gates, mut cells, .. }) => {
                // Only the verdicts are needed from here on.
                cells.retain(|cell| !cell.is_ok());
                cells.shrink_to_fit();
                results.push(LaneResult { lane, status, gates, cells, ..LaneResult::default() });
            }
            Err(Error::Interrupted) => break,
            Err(error) => {
                let earlier = results.iter().map(|result| result.status).max().unwrap_or_default();
                let outranked = exit::of_status(earlier) > exit::of_error(&error);
                return Err(if outranked { Error::Unmeasured(error.to_string()) } else { error });
            }
        }
    }
    output::conclude(&results, json)
}

pub fn judge_with(result: &mut LaneResult, accepted: Option<Accepted>, strict: bool) {
    judge(result, accepted.map(|accepted| accepted.judge(result)), strict);
}

/// Fails a lane that has accepted counts but no longer exists.
pub fn orphan(name: &str, session: &Session, json: bool) -> Result<LaneResult> {
    let mut result = session.blank_result(name);
    judge(&mut result, Some(Accepted::orphaned(name)), false);
    show(&result, None, Vec::new, json).map(|()| result)
}

/// Prints a judged lane, as a line of JSON or for people.
pub fn show(
    result: &LaneResult,
    file: Option<&LaneFile>,
    tables: impl FnOnce() -> Vec<Table>,
    json: bool,
) -> Result<()> {
    output::clear_progress();
    output::tell(&github::publish(result, file), json)?;
    if json {
        return output::json_line(result);
    }
    output::print(&github::defuse(terminal::lane(result, &tables()) + "\n"))
}
