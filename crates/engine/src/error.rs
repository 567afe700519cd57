use std::io;
use std::path::Path;

/// What ends a command early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Usage, a lane file, a data file, or a selection that matches nothing.
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Unmeasured(String),
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn reading(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::BadInput(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn writing(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Unmeasured(format!("cannot write {}: {cause}", path.display()))
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Unmeasured(cause.to_string())
    }
}

/// What ends one step of one cell. The first two leave the other cells running.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Failed(String),
    TimedOut(String),
    BadInput(String),
    Interrupted,
}

pub(crate) type Step<T> = std::result::Result<T, Fault>;

impl Fault {
    pub fn reword(self, new: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Failed(message) => Self::Failed(new(message)),
            Self::TimedOut(message) => Self::TimedOut(new(message)),
            other => other,
        }
    }

    /// Puts the program or step that was at fault in front of what it did.
    pub fn of(self, culprit: &str) -> Self {
        self.reword(|what| format!("{culprit} {what}"))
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

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Failed(message) | Fault::TimedOut(message) => Self::Unmeasured(message),
            Fault::BadInput(message) => Self::BadInput(message),
            Fault::Interrupted => Self::Interrupted,
        }
    }
}
