//! What the commands that judge lanes share.

use evidence_engine::Session;
use evidence_model::lane::Lane;
use evidence_model::{Error, LaneResult, Record, Result, Status, Verdicts};
use evidence_process::interrupt;
use evidence_report::{TextTable, terminal};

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
            Ok(result) => results.push(only_verdict(result)),
            Err(Error::Interrupted) => break,
            Err(error) => {
                let earlier =
                    results.iter().map(|result| result.verdicts.status).max().unwrap_or_default();
                let outranked = exit::of_status(earlier) > exit::of_error(&error);
                return Err(if outranked { Error::Unmeasured(error.to_string()) } else { error });
            }
        }
    }
    output::conclude(&results, json)
}

/// Frees all that the last line does not need, so that memory does not grow with the lanes.
fn only_verdict(LaneResult { record, verdicts, .. }: LaneResult) -> LaneResult {
    let mut cells = record.cells;
    cells.retain(|cell| !cell.is_ok());
    cells.shrink_to_fit();
    LaneResult {
        record: Record { lane: record.lane, cells, ..Record::default() },
        verdicts: Verdicts {
            status: verdicts.status,
            is_inconclusive: verdicts.is_inconclusive,
            gates: verdicts.gates,
            ..Verdicts::default()
        },
        ..LaneResult::default()
    }
}

/// Fails a lane that has accepted counts but no longer exists.
pub fn orphan(name: &str, session: &Session, json: bool) -> Result<LaneResult> {
    let (record, verdicts) = (session.blank_record(name), evidence_analysis::orphaned(name));
    let result = LaneResult { record, verdicts, ..LaneResult::default() };
    show(&result, None, Vec::new, json).map(|()| result)
}

/// Prints a judged lane, as a line of JSON or for people.
pub fn show(
    result: &LaneResult,
    file: Option<&Lane>,
    tables: impl FnOnce() -> Vec<TextTable>,
    json: bool,
) -> Result<()> {
    output::clear_progress();
    output::tell(&github::publish(result, file), json)?;
    if json {
        // The JSON leaves out what programs wrote, which the user needs in order to see the cause.
        if result.verdicts.status != Status::Pass {
            output::tell(&github::defuse(terminal::judgement(result)), true)?;
        }
        return output::json_line(result);
    }
    output::print(&github::defuse(terminal::lane(result, &tables()) + "\n"))
}
