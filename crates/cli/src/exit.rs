//! The one place where outcomes become exit codes.

use std::process::ExitCode;

use evidence_analysis::Status;
use evidence_engine::{Error, Result};

pub const HELP: &str = "\
Exit codes:
  0    everything held
  1    a gate failed, something regressed, a table is stale, or a file is not valid
  2    bad input
  3    something could not be measured
  130  interrupted";

pub fn code(outcome: Result<Status>) -> ExitCode {
    if let Err(error) = &outcome {
        eprintln!("{} {error}", console::style("error:").for_stderr().red().bold());
    }
    ExitCode::from(number(&outcome))
}

/// When several outcomes apply, the one with the highest number wins.
pub fn number(outcome: &Result<Status>) -> u8 {
    match outcome {
        Ok(Status::Pass) => 0,
        Ok(Status::Fail) => 1,
        Err(Error::BadInput(_)) => 2,
        Ok(Status::Error) | Err(Error::Unmeasured(_)) => 3,
        Ok(Status::Interrupted) | Err(Error::Interrupted) => 130,
    }
}
