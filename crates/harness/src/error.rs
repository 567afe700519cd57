use std::fmt;

/// Any error. Returned from a lane, it marks the cell as not measured (exit 3).
pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;

/// The user's input is at fault, such as a damaged data file. It ends the command with exit 2.
#[derive(Debug)]
pub struct BadInput(String);

impl BadInput {
    pub fn because(message: impl fmt::Display) -> Error {
        Box::new(Self(message.to_string()))
    }
}

impl fmt::Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}
