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
