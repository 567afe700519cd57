//! Making the size of the environment a matter of chance.
//!
//! The environment is copied onto a process's stack, and by most runtimes onto the heap too, so its
//! size shifts the alignment of all that follows. That can change a program's speed by several
//! percent. Two variants, or two trees with paths of different lengths, would each keep their own
//! luck in every run. With padding of a random length, that luck is part of the variation between
//! runs, which the intervals cover.

use std::hash::{BuildHasher, RandomState};

use evidence_harness::Counts;
use evidence_process::Step;

use crate::instrument::interface::{Instrument, Part, Readings, Supervisors};
use crate::launch::Launch;

const VARIABLE: &str = "EVIDENCE_PADDING";
/// One page, beyond which alignment repeats.
const MOST_BYTES: u64 = 4096;

pub(in crate::instrument) struct Padding;

impl Instrument for Padding {
    fn attach(&mut self, _part: Part, launch: &mut Launch) -> Step<()> {
        // It is not drawn from the seed, which would give every command the same luck again.
        let length = RandomState::new().hash_one(()) % MOST_BYTES;
        launch.job.env.push((VARIABLE.into(), "x".repeat(length as usize)));
        Ok(())
    }

    fn begin(&mut self, _supervisors: &mut Supervisors) -> Step<()> {
        Ok(())
    }

    fn read(&mut self, _replied: &mut Counts) -> Step<Readings> {
        Ok(Readings::default())
    }
}
