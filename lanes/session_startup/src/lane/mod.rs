//! The lane `session_startup`: how start-up went from work on every file to none.

mod fixture;
mod gates;
mod meter;
mod strategies;
mod zlib_tool;

use evidence_harness::{
    Answer, Axes, Case, Gates, Lane, Recorder, Reset, Result, Tables, Typed, counts_within,
};

pub use fixture::Fixture;
pub use zlib_tool::{ZLIB_TOOL, zlib_tool};

pub const LANE_FILE: &str = include_str!("../../lane.toml");

pub struct SessionStartup;

impl Lane for SessionStartup {
    type Fixture = Fixture;
    type Input = ();
    type Output = ();

    fn axes(&self, axes: &mut Axes, _: &Typed) -> Result<()> {
        counts_within(axes, "sessions", 1..=1_000_000).map(drop)
    }

    fn setup(&self, case: &Case) -> Result<Fixture> {
        Fixture::new(case)
    }

    fn prepare(&self, fixture: &mut Fixture) -> Result<Reset> {
        fixture.reset().map(|()| Reset::Done)
    }

    fn measure(&self, fixture: &mut Fixture, _: &(), _: &Recorder) -> Result<()> {
        Ok(fixture.strategy.start(&fixture.extension, &fixture.claim)?)
    }

    fn answer(&self, fixture: &mut Fixture, _: &(), (): ()) -> Result<Answer> {
        Ok(Answer::text(fixture.logical_inventory()?)
            .expecting(Answer::text(fixture.expected_inventory())))
    }

    fn assertions(&self) -> Gates {
        gates::assertions()
    }

    fn report(&self) -> Tables {
        gates::tables()
    }
}
