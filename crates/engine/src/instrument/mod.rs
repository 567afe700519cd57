//! What measures a subject. The [`clock`] has the timing pass to itself, so that nothing slows the
//! program while it is timed. Every other instrument works in the counting pass.

mod calls;
pub(crate) mod clock;
mod counters_file;
mod interface;
mod memory;
mod reported;

use evidence_process::Step;

use crate::context::CellContext;
use crate::launch::Pass;
pub(crate) use interface::{Instrument, Part, Readings, Supervisors};
pub(crate) use memory::MemorySampler;

/// The instruments for one cell. Where two give a counter of the same name, the earlier one wins.
pub(crate) fn for_cell(context: &CellContext, pass: Pass) -> Step<Vec<Box<dyn Instrument>>> {
    let mut instruments: Vec<Box<dyn Instrument>> =
        vec![Box::new(reported::Reported::new(context, pass))];
    if pass == Pass::Counting
        && let Some(calls) = calls::Calls::if_wanted(context)?
    {
        instruments.push(Box::new(calls));
    }
    if pass == Pass::Timing {
        instruments.push(Box::new(clock::Padding));
    }
    Ok(instruments)
}
