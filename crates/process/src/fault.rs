//! The error type of running a process.

use std::io;

use evidence_model::Error;

/// Why one step, such as running a job, did not finish. After `Failed` or `TimedOut` the caller can
/// go on with unrelated work. `BadInput` and `Interrupted` end the whole run.
#[derive(Clone, Debug)]
pub enum Fault {
    Failed(String),
    TimedOut(String),
    BadInput(String),
    Interrupted,
}

pub type Step<T> = std::result::Result<T, Fault>;

impl Fault {
    /// Rewrites the message of `Failed` or `TimedOut`. Other faults are unchanged.
    pub fn reword(self, new: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Failed(message) => Self::Failed(new(message)),
            Self::TimedOut(message) => Self::TimedOut(new(message)),
            other => other,
        }
    }

    /// Prefixes the message with the program or step at fault: `exited with code 1` becomes `setup
    /// exited with code 1`.
    pub fn of(self, culprit: &str) -> Self {
        self.reword(|what| format!("{culprit} {what}"))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Failed(message) | Fault::TimedOut(message) => Self::Unmeasured(message),
            Fault::BadInput(message) => Self::BadInput(message),
            Fault::Interrupted => Self::Interrupted,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        let advice = match cause.raw_os_error() {
            Some(libc::EMFILE) => "; a point's variants run together, so raise `ulimit -n`",
            _ => "",
        };
        Self::Failed(format!("could not be run: {cause}{advice}"))
    }
}
