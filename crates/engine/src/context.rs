//! All that is needed to start one cell's programs.

use std::path::PathBuf;
use std::time::Duration;

use evidence_harness::Case;
use evidence_model::lane::{CommandLine, Placeholders, Template, Variant};
use evidence_observe::Watch;
use evidence_process::{Fault, Job, Role, Step, scratch};

use crate::plan::Plan;

pub(crate) const PROFILE_FOLDER: &str = "profile";

pub(crate) struct CellContext<'a> {
    pub plan: &'a Plan,
    pub variant: &'a Variant,
    /// The cell as a worker is told it, with its scratch folder and its service's port.
    pub case: Case,
    /// Where instruments may keep files. It lies beside the scratch folder, so that the measured
    /// program never sees them there.
    pub private_folder: PathBuf,
    /// The limit for any one step of the cell's processes.
    pub timeout: Duration,
    pub placeholders: Placeholders,
    pub env: Vec<(String, String)>,
    /// Set when the cell is started only to see which files it uses.
    pub watch: Option<Watch>,
}

impl CellContext<'_> {
    pub fn job(&self, program: &CommandLine, role: Role) -> Step<Job> {
        Ok(Job {
            words: program.words(&self.placeholders).map_err(Fault::BadInput)?,
            env: self.env.clone(),
            folder: self.plan.lane.start_folder(),
            role,
            watch: self.watch.clone(),
            ..Job::default()
        })
    }

    /// A folder for an instrument's files, without those of an earlier start.
    pub fn empty_private_folder(&self, name: &str) -> Step<PathBuf> {
        let folder = self.private_folder.join(name);
        scratch::remove(&folder);
        std::fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// Where a profiler leaves its files, which are read once the cell's processes have ended.
    pub fn profile_folder(&self) -> PathBuf {
        self.private_folder.join(PROFILE_FOLDER)
    }

    /// The job for an optional step such as `setup`.
    pub fn hook(&self, program: &Option<CommandLine>) -> Step<Option<Job>> {
        program.as_ref().map(|program| self.job(program, Role::Hook)).transpose()
    }

    /// A path from the lane file, which is relative to where the lane's programs start.
    pub fn path(&self, template: &Option<Template>) -> Step<Option<PathBuf>> {
        let filled = template.as_ref().map(|it| it.fill(&self.placeholders)).transpose();
        Ok(filled.map_err(Fault::BadInput)?.map(|path| self.plan.lane.start_folder().join(path)))
    }
}
