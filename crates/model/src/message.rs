//! Messages that may quote a program's output.

use std::fmt;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A message in two forms. A program's stderr and its answers can hold secrets, and results get
/// committed, so only the terminal shows the form that quotes them. Serialising, `Display` and
/// `Deref` all give the other form, which makes the safe one the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct Message {
    storable: String,
    #[serde(skip)]
    with_quotes: Option<String>,
}

impl Message {
    pub fn quoting(storable: String, with_quotes: String) -> Self {
        Self { storable, with_quotes: Some(with_quotes) }
    }

    /// Rewords both forms in the same way.
    pub fn map(&self, reword: impl Fn(&str) -> String) -> Self {
        Self {
            storable: reword(&self.storable),
            with_quotes: self.with_quotes.as_deref().map(reword),
        }
    }

    pub fn to(&self, audience: Audience) -> &str {
        match audience {
            Audience::Terminal => self.with_quotes.as_ref().unwrap_or(&self.storable),
            Audience::File => &self.storable,
        }
    }
}

/// Where text is going.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Terminal,
    /// Anything that may be committed, uploaded or posted.
    File,
}

impl From<String> for Message {
    fn from(storable: String) -> Self {
        Self { storable, with_quotes: None }
    }
}

impl From<&str> for Message {
    fn from(storable: &str) -> Self {
        storable.to_string().into()
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.storable
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.storable)
    }
}
