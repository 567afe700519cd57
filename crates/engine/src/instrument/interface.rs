//! What the engine needs from any instrument that counts.

use std::collections::BTreeMap;

use evidence_harness::{Count, Counts};
use evidence_model::Source;
use evidence_model::lane::Variant;
use evidence_model::metric::Declaration;
use evidence_process::{Fault, Step, Supervisor};

use crate::launch::Launch;

/// One is made for each start of a cell. It is attached to the cell's processes, and then gets
/// `begin`, `end` and `read` for each input.
pub(crate) trait Instrument {
    /// Changes how one of the cell's processes starts, for example by tracing it.
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()>;

    fn begin(&mut self, supervisors: &mut Supervisors) -> Step<()>;

    fn end(&mut self, _supervisors: &mut Supervisors) -> Step<()> {
        Ok(())
    }

    /// What it saw between the two edges. `replied` holds the counters in the subject's reply.
    fn read(&mut self, replied: &mut Counts) -> Step<Readings>;

    /// Adds the cause to a fault that the instrument itself may have brought about.
    fn explain(&self, fault: Fault) -> Fault {
        fault
    }
}

/// One of a cell's processes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Subject,
    Service,
}

impl Part {
    /// The one that holds the code under test.
    pub fn measured_in(variant: &Variant) -> Self {
        if variant.measures_its_service() { Self::Service } else { Self::Subject }
    }
}

/// The supervisors of a cell's processes.
pub(crate) struct Supervisors<'a> {
    pub subject: &'a mut Supervisor,
    pub service: Option<&'a mut Supervisor>,
}

/// What one instrument saw in one region.
#[derive(Default)]
pub(crate) struct Readings {
    pub source: Source,
    pub counts: Counts,
    /// The declaration of each counter in `counts`.
    pub declarations: BTreeMap<String, Declaration>,
    /// The counters that it could not see, each with the reason and what to do.
    pub absent: BTreeMap<String, String>,
    /// The parts of `counts` that belong to each line of source, if those were asked for.
    pub by_site: BTreeMap<String, Counts>,
    /// The SQL statements that it saw, even if they are not all. The program's own report may
    /// supply the rest. None if that would still leave some out.
    pub some_statements: Option<Count>,
}

impl Readings {
    pub fn new(source: Source, counts: Counts, declare: impl Fn(&str) -> Declaration) -> Self {
        let declarations = counts.keys().map(|name| (name.clone(), declare(name))).collect();
        Self { source, counts, declarations, ..Self::default() }
    }
}
