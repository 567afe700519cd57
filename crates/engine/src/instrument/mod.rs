//! What measures a subject. The [`clock`] has the timing pass to itself, so that nothing slows the
//! program while it is timed. Instructions and profiles have passes of their own too, so that they
//! hold no other instrument's work. Every other instrument works in the counting pass.

mod calls;
pub(crate) mod clock;
mod counters_file;
mod hooks;
mod instructions;
mod interface;
mod memory;
mod process_tree;
mod reported;
mod script_profile;
mod sites;
mod sqlite;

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
        Pass::Counting | Pass::Sites => {
            let calls = calls::Calls::if_wanted(context, pass)?;
            let is_hooked = calls.as_ref().is_some_and(calls::Calls::hooks_the_subject);
            instruments.extend(calls.map(|it| Box::new(it) as _));
            if context.plan.with_hooks.contains(&context.case.variant) && !is_hooked {
                instruments.push(Box::new(sqlite::SqliteHooks::new(context)?));
            }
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
