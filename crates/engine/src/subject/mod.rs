//! The kinds of program that can be measured. A subject runs the region and says where it begins
//! and ends. What is measured there is up to the instruments.

mod command;
mod interface;
mod worker;

use evidence_harness::Axes;
use evidence_model::lane;
use evidence_process::Step;

use crate::context::CellContext;
use crate::launch::Pass;
use command::Command;
use interface::BeforeLaunch;
pub(crate) use interface::{Block, Description, Sample, Subject};
use worker::Worker;

pub(crate) fn start(
    context: &CellContext,
    pass: Pass,
    before_launch: BeforeLaunch,
) -> Step<Box<dyn Subject>> {
    Ok(match &context.variant.subject {
        lane::Subject::Command(command) => Box::new(Command::new(command, context, before_launch)?),
        lane::Subject::Worker(program) => {
            Box::new(Worker::set_up(program, context, pass, before_launch)?)
        }
    })
}

/// Whether it must be started to learn what it adds to the lane.
pub(crate) fn describes_itself(subject: &lane::Subject) -> bool {
    matches!(subject, lane::Subject::Worker(_))
}

/// Whether each of its processes builds its own fixture, and so expects an empty scratch folder.
pub(crate) fn builds_its_own_fixture(subject: &lane::Subject) -> bool {
    matches!(subject, lane::Subject::Worker(_))
}

pub(crate) fn describe(context: &CellContext, axes: Axes) -> Step<Description> {
    match &context.variant.subject {
        lane::Subject::Command(_) => Ok(Description::default()),
        lane::Subject::Worker(program) => worker::describe(program, context, axes),
    }
}
