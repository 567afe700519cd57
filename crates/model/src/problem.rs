//! A mistake in a lane, with the key that it belongs to, so that the error can show its line.

pub struct Problem {
    /// The path to the key at fault, such as `["gates", "one_query", "max"]`.
    pub keys: Vec<String>,
    pub message: String,
}

pub type Checked<T = ()> = Result<T, Problem>;

impl Problem {
    pub fn at(keys: &[&str], message: impl Into<String>) -> Self {
        Self { keys: keys.iter().map(|key| key.to_string()).collect(), message: message.into() }
    }

    /// Puts the enclosing tables in front of the path.
    pub fn under(mut self, parents: &[&str]) -> Self {
        self.keys.splice(..0, parents.iter().map(|key| key.to_string()));
        self
    }
}

pub fn require(holds: bool, keys: &[&str], message: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Problem::at(keys, message())) }
}
