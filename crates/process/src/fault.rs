use std::io;

/// What ends one step of one cell. The first two leave the other cells running.
#[derive(Clone, Debug)]
pub enum Fault {
    Failed(String),
    TimedOut(String),
    BadInput(String),
    Interrupted,
}

pub type Step<T> = std::result::Result<T, Fault>;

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
