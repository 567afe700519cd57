//! The one place where outcomes become exit codes.

use std::process::ExitCode;

use evidence_model::Status;
use evidence_model::{Error, Result};

pub const HELP: &str = "\
Exit codes:
  0    everything held
  1    a gate failed, something regressed, a table is stale, or a file is not valid
  2    bad input
  3    something could not be measured
  130  interrupted";

pub fn code(outcome: Result<Status>) -> ExitCode {
    if let Err(error) = &outcome {
        let message = crate::github::defuse(error.to_string());
        eprintln!("{} {message}", console::style("error:").for_stderr().red().bold());
    }
    ExitCode::from(outcome.map_or_else(|error| of_error(&error), of_status))
}

/// When several outcomes apply, the one with the highest number wins.
pub fn of_status(status: Status) -> u8 {
    match status {
        Status::Pass => 0,
        Status::Fail => 1,
        Status::Error => 3,
        Status::Interrupted => 130,
    }
}

pub fn of_error(error: &Error) -> u8 {
    match error {
        Error::BadInput(_) => 2,
        Error::Unmeasured(_) => of_status(Status::Error),
        Error::Interrupted => of_status(Status::Interrupted),
    }
}
