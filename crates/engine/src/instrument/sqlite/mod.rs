//! The statements that the measured processes run in SQLite, which makes no system call for them.
//!
//! Hooks inside the processes log them: a preloaded library for whatever links libsqlite3
//! dynamically, and one each for the Python and Node drivers that do not.

mod events;

use evidence_harness::Counts;
use evidence_process::{Job, Step};

use super::hooks::Hooks;
use super::interface::{Instrument, Part, Readings, Supervisors};
use crate::context::CellContext;
use crate::launch::Launch;
pub(super) use events::{Events, Logged};

const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sqlite_preload.so"));

pub(super) struct SqliteHooks(Hooks);

impl SqliteHooks {
    pub fn new(context: &CellContext) -> Step<Self> {
        Hooks::new(context, "sqlite").map(Self)
    }

    /// Makes the job's processes log every statement. Node looks at a few more files in order to
    /// load a hook, which the tracer cannot tell from the program's own, so that one is optional.
    pub fn log_all(&self, job: &mut Job, in_node: bool) -> Step<Events> {
        let events = Events::create(self.0.folder.join("events"))?;
        job.env.push(("EVIDENCE_SQLITE_EVENTS".into(), events.path.to_string_lossy().into()));
        if !PRELOAD.is_empty() {
            self.0.add_library(job, PRELOAD)?;
        }
        self.add_script_hooks(job, in_node).map(|()| events)
    }

    fn add_script_hooks(&self, job: &mut Job, in_node: bool) -> Step<()> {
        self.0.add_python(job, include_str!("sqlite_hook.py"))?;
        if in_node { self.0.add_node(job, include_str!("sqlite_hook.cjs")) } else { Ok(()) }
    }
}

/// By itself it logs nothing. It only serves a worker's `watch`, which reports what it hears.
impl Instrument for SqliteHooks {
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()> {
        if part == Part::Subject { self.add_script_hooks(&mut launch.job, true) } else { Ok(()) }
    }

    fn begin(&mut self, _supervisors: &mut Supervisors) -> Step<()> {
        Ok(())
    }

    fn read(&mut self, _replied: &mut Counts) -> Step<Readings> {
        Ok(Readings::default())
    }
}
