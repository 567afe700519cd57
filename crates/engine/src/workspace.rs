//! A scratch folder, from its `setup` to its `cleanup`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use evidence_harness::Case;
use evidence_model::Cell;
use evidence_model::lane::PORT;
use evidence_observe::Watch;
use evidence_process::{Cleanup, Fault, Job, Step, Supervisor, run_once, scratch};

use crate::context::CellContext;
use crate::plan::Plan;
use crate::scrub::Scrubber;
use crate::session::Session;

pub(crate) struct Workspace {
    /// Holds the scratch folder, and beside it the files of instruments.
    folder: PathBuf,
    /// The value of `{cell}`.
    name: String,
    /// Fixed only if `setup` was told the port. Otherwise each start of the service gets a fresh
    /// one, which avoids "address in use".
    port: Option<u16>,
    /// Whether a fresh process finds what earlier ones left in the scratch folder.
    keeps_files: bool,
    cleanup: Option<Cleanup>,
    /// What `setup` left running, such as a database server.
    daemons: Option<Supervisor>,
    pub failed_setup: Option<Fault>,
    /// Applies to every program but `cleanup`, which cannot affect a measurement.
    pub watch: Option<Watch>,
}

impl Workspace {
    pub fn empty(plan: &Plan, session: &Session) -> Step<Self> {
        let (folder, name) = session.new_folder()?;
        let keeps_files = plan.lane.share_setup;
        let (port, cleanup, daemons, failed_setup) = (None, None, None, None);
        let workspace =
            Self { folder, name, port, keeps_files, cleanup, daemons, failed_setup, watch: None };
        std::fs::create_dir(workspace.scratch())?;
        Ok(workspace)
    }

    pub fn set_up(&mut self, plan: &Plan, cell: &Cell, session: &Session) -> Step<()> {
        let context = self.context(plan, cell, session)?;
        let variant = context.variant;
        let hold = |job| session.guardian.hold(Job { watch: None, ..job }, variant.timeout);
        self.cleanup = context.hook(&variant.cleanup)?.map(hold).transpose()?;
        if let Some(setup) = context.hook(&variant.setup)? {
            self.port = context.case.port.filter(|_| variant.setup.iter().any(|it| it.uses(PORT)));
            self.keeps_files = true;
            let ran = run_once(&setup, variant.timeout).map_err(|fault| fault.of("the setup"));
            self.daemons = ran.inspect_err(|fault| self.failed_setup = Some(fault.clone()))?;
        }
        if let (Some(cleanup), Some(daemons)) = (&self.cleanup, &self.daemons) {
            cleanup.keep_alive(daemons)?;
        }
        Ok(())
    }

    /// Runs `cleanup`, even after Ctrl-C.
    pub fn clean_up(&mut self) -> Step<()> {
        self.cleanup.take().map_or(Ok(()), Cleanup::run).map_err(|fault| fault.of("the cleanup"))
    }

    /// Empties the scratch folder, unless a `setup` filled it or several variants share it.
    pub fn reset(&self) -> Step<()> {
        let is_empty = || self.scratch().read_dir().is_ok_and(|mut files| files.next().is_none());
        if !self.keeps_files && !is_empty() {
            scratch::remove(&self.scratch());
            std::fs::create_dir(self.scratch())?;
        }
        Ok(())
    }

    pub fn context<'a>(
        &self,
        plan: &'a Plan,
        cell: &Cell,
        session: &Session,
    ) -> Step<CellContext<'a>> {
        let variant = plan.variant(cell);
        let free_port =
            || TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr().map(|it| it.port());
        let port =
            variant.service.as_ref().map(|_| self.port.map_or_else(free_port, Ok)).transpose()?;
        let mut placeholders = plan.placeholders(session);
        placeholders.set("scratch", self.scratch().display());
        placeholders.set("cell", &self.name);
        port.inspect(|port| placeholders.set(PORT, port));
        cell.params.iter().for_each(|(axis, value)| placeholders.set(axis, value));
        let case = Case {
            variant: cell.variant.clone(),
            params: cell.params.clone(),
            scratch: self.scratch(),
            seed: session.provenance.seed,
            port,
            no_answer: !plan.rules.has_answer(&cell.variant),
            typed: plan.typed.clone(),
            ..Case::default()
        };
        let env = plan.environment(&variant.env, &placeholders, session);
        Ok(CellContext {
            plan,
            variant,
            case,
            private_folder: self.folder.clone(),
            timeout: variant.timeout,
            placeholders,
            env,
            watch: self.watch.clone(),
        })
    }

    /// The plan's scrubber, which now also replaces this workspace's own names.
    pub fn scrubber(&self, plan: &Plan) -> Scrubber {
        let mut scrubber = plan.scrubber.clone();
        scrubber.hide(&self.scratch().to_string_lossy(), "{scratch}", true);
        scrubber.hide(&self.folder.to_string_lossy(), "{scratch}/..", true);
        scrubber.hide(&self.name, "{cell}", false);
        scrubber
    }

    fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = self.clean_up();
        self.daemons = None;
        scratch::remove(&self.folder);
    }
}
