//! The clock: how many samples each cell takes, in which order, and which of them are kept.

mod pace;
mod round;
mod turns;

pub(crate) use round::{Participant, TimingState, round};
pub(crate) use turns::Turns;
