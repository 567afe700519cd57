//! The instructions that the measured processes run in the region, counted by Valgrind.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evidence_harness::Counts;
use evidence_model::Source;
use evidence_model::metric::catalogue::{INSTRUCTIONS, declaration_of_counter};
use evidence_process::{Fault, Step};

use super::interface::{Instrument, Part, Readings, Supervisors};
use super::process_tree::{alive, wait_until_idle};
use crate::context::CellContext;
use crate::launch::Launch;
use crate::valgrind::{self, Reports, Settings, Tool, vgdb};

/// A worker has only to get back into its `read`. Its own threads may never be idle.
const WORKER_REST_LIMIT: Duration = Duration::from_millis(500);
const SERVICE_REST_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Instructions {
    settings: Settings,
    measured: Part,
    folder: PathBuf,
    /// Where the reports of a call graph are kept.
    profile_folder: PathBuf,
    /// The measured processes at the latest edge.
    alive: Vec<u32>,
    readings: Readings,
}

impl Instructions {
    pub fn new(context: &CellContext, settings: Settings) -> Step<Self> {
        Ok(Self {
            settings,
            measured: Part::measured_in(context.variant),
            folder: context.empty_private_folder("valgrind")?,
            profile_folder: context.profile_folder(),
            alive: Vec::new(),
            readings: Readings::default(),
        })
    }

    /// Gives `command` to each measured process once they are all idle, and notes which are alive.
    fn at_edge(
        &mut self,
        supervisors: &Supervisors,
        command: fn(&Path, u32) -> Step<()>,
    ) -> Step<()> {
        let service = supervisors.service.as_deref().filter(|_| self.measured == Part::Service);
        let root = service.unwrap_or(supervisors.subject).pid()?;
        let limit = if service.is_some() { SERVICE_REST_LIMIT } else { WORKER_REST_LIMIT };
        if !wait_until_idle(root, limit) && service.is_some() {
            return Err(Fault::Failed(format!(
                "the service did not come to rest within {limit:?}, so its count would be \
                 arbitrary; turn off its background work"
            )));
        }
        for pid in alive(root) {
            // A process that exits meanwhile reports by itself.
            command(&self.folder, pid)
                .or_else(|fault| if alive(root).contains(&pid) { Err(fault) } else { Ok(()) })?;
        }
        self.alive = alive(root);
        Ok(())
    }

    /// The count's labels are the programs that ran the instructions.
    fn collect(&self) -> Step<Readings> {
        let reports = Reports::in_folder(&self.folder)?;
        if let Some(program) = reports.miscounted(self.settings.tool, &self.alive) {
            let reason = format!(
                "`{program}` was killed before it could report its instructions; wait for it to \
                 exit, or end it with SIGTERM"
            );
            return Ok(Readings {
                absent: [(INSTRUCTIONS.into(), reason)].into(),
                ..Readings::default()
            });
        }
        let counts = Counts::from([(INSTRUCTIONS.into(), reports.total()?)]);
        for path in reports.counts().filter(|_| self.settings.tool == Tool::CallGraph) {
            fs::rename(path, self.profile_folder.join(path.file_name().unwrap_or_default()))?;
        }
        Ok(Readings::new(Source::Observed, counts, declaration_of_counter))
    }
}

impl Instrument for Instructions {
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()> {
        if part == self.measured {
            launch.job.wrapper = self.settings.install(&self.folder)?;
        }
        Ok(())
    }

    fn begin(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        Settings::start_counting(&self.folder)?;
        self.at_edge(supervisors, vgdb::restart)?;
        Ok(Reports::in_folder(&self.folder)?.discard(&self.alive)?)
    }

    fn end(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        self.at_edge(supervisors, vgdb::report)?;
        self.readings = self.collect()?;
        Ok(())
    }

    fn read(&mut self, _replied: &mut Counts) -> Step<Readings> {
        Ok(std::mem::take(&mut self.readings))
    }

    fn explain(&self, fault: Fault) -> Fault {
        valgrind::diagnose(fault, &self.folder)
    }
}
