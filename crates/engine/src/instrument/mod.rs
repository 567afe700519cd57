//! What measures a subject. The [`clock`] has the timing pass to itself, so that nothing slows the
//! program while it is timed. Instructions and profiles have passes of their own too, so that they
//! hold no other instrument's work. Every other instrument works in the counting pass.

mod calls;
pub(crate) mod clock;
mod counters_file;
mod instructions;
mod interface;
mod memory;
mod process_tree;
mod reported;
mod script_profile;

use evidence_process::Step;

use crate::context::CellContext;
use crate::launch::Pass;
pub(crate) use interface::{Instrument, Part, Readings, Supervisors};
pub(crate) use memory::MemorySampler;

/// The instruments for one cell. Where two give a counter of the same name, the earlier one wins.
pub(crate) fn for_cell(context: &CellContext, pass: Pass) -> Step<Vec<Box<dyn Instrument>>> {
    let mut instruments: Vec<Box<dyn Instrument>> =
        vec![Box::new(reported::Reported::new(context, pass))];
    match pass {
        Pass::Counting => {
            instruments.extend(calls::Calls::if_wanted(context)?.map(|it| Box::new(it) as _));
        }
        Pass::Timing => instruments.push(Box::new(clock::Padding)),
        Pass::Instructions(settings) => {
            instruments.push(Box::new(instructions::Instructions::new(context, settings)?));
        }
        Pass::ScriptProfile(clock) => {
            instruments.push(Box::new(script_profile::ScriptProfile::new(context, clock)?));
        }
    }
    Ok(instruments)
}
