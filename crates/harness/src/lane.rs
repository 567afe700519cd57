use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::protocol::Encoded;
use crate::{Axes, Case, Gates, Recorder, Result, Tables, Typed};

/// One benchmark. Only [`Lane::measure`] is timed and counted.
pub trait Lane {
    /// What `setup` builds, once per process.
    type Fixture;
    /// One fixed operation, such as a query. Use `()` when there is only one.
    type Input: Default;
    /// What the timed region returns. It is dropped after the clock stops.
    type Output;

    /// Adjusts the axes to the selection, such as sizes that fit a user's file.
    fn axes(&self, _axes: &mut Axes, _typed: &Typed) -> Result<()> {
        Ok(())
    }

    fn setup(&self, case: &Case) -> Result<Self::Fixture>;

    fn inputs(&self, _fixture: &Self::Fixture) -> Vec<Self::Input> {
        vec![Self::Input::default()]
    }

    /// Resets the fixture before each sample.
    fn prepare(&self, _fixture: &mut Self::Fixture) -> Result<Reset> {
        Ok(Reset::Unneeded)
    }

    /// The timed region.
    fn measure(
        &self,
        fixture: &mut Self::Fixture,
        input: &Self::Input,
        recorder: &Recorder,
    ) -> Result<Self::Output>;

    /// Checks the output and turns it into the bytes that variants must agree on.
    fn answer(
        &self,
        fixture: &mut Self::Fixture,
        input: &Self::Input,
        output: Self::Output,
    ) -> Result<Answer>;

    /// Gates, merged with those in lane.toml.
    fn assertions(&self) -> Gates {
        Gates::new()
    }

    /// Tables, merged with those in lane.toml.
    fn report(&self) -> Tables {
        Tables::new()
    }
}

/// What [`Lane::prepare`] did. A region that needs a reset is never batched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    Done,
    Unneeded,
}

/// What a variant computed for one input.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub given: Encoded,
    pub expected: Option<Encoded>,
}

impl Answer {
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Encoded::Text(text.into()))
    }

    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::of(Encoded::Base64(BASE64_STANDARD.encode(bytes)))
    }

    /// JSON data, which equals the same data from a Python or Node worker.
    pub fn json(data: &impl Serialize) -> Result<Self> {
        Ok(Self::of(Encoded::Json(serde_json::to_value(data)?)))
    }

    /// Adds an independently computed answer. The `same_answer` gate fails if the two differ.
    pub fn expecting(self, reference: Answer) -> Self {
        Self { expected: Some(reference.given), ..self }
    }

    fn of(given: Encoded) -> Self {
        Self { given, expected: None }
    }
}
