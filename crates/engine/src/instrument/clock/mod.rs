//! The clock: how many samples each cell takes, in which order, and which of them are kept.

mod pace;
mod padding;
mod probe;
mod round;
mod turns;

pub(crate) use pace::RunLength;
pub(super) use padding::Padding;
pub(crate) use round::{Participant, TimingState, Visit, round};
pub(crate) use turns::Turns;
