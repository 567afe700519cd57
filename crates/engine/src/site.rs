//! A scratch folder between its `setup` and its `cleanup`, and the jobs that run in it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use evidence_analysis::Cell;
use evidence_harness::Case;
use evidence_harness::spec::{Program, Service, Variant};

use crate::error::{Fault, Step};
use crate::plan::Plan;
use crate::scrub::Scrubber;
use crate::supervisor::{Job, Role, Supervisor, run_once};
use crate::template::Names;
use crate::{Session, interrupt, scratch};

pub(crate) struct Site {
    /// Holds the scratch folder, and beside it the files that we exchange with programs.
    folder: PathBuf,
    name: String,
    /// Fixed only where `setup` was told the port. A fresh one avoids "address in use".
    port: Option<u16>,
    /// Whether workers keep what earlier ones left in the scratch folder.
    keeps_files: bool,
    cleanup: Option<(Job, Duration)>,
    /// What `setup` left running, such as a database server.
    daemons: Option<Supervisor>,
    pub failed_setup: Option<Fault>,
}

impl Site {
    pub fn empty(plan: &Plan, session: &Session) -> Step<Self> {
        let (folder, name) = session.new_folder()?;
        let keeps_files = plan.file.spec.share_setup;
        let (port, cleanup, daemons, failed_setup) = (None, None, None, None);
        let site = Self { folder, name, port, keeps_files, cleanup, daemons, failed_setup };
        std::fs::create_dir(site.scratch())?;
        Ok(site)
    }

    pub fn set_up(&mut self, plan: &Plan, cell: &Cell, session: &Session) -> Step<()> {
        let place = self.place(plan, cell, session)?;
        let (lane, variant) = (&plan.file.spec, place.variant);
        let cleanup = place.hook(&variant.cleanup, &lane.cleanup)?;
        self.cleanup = cleanup.map(|job| (job, place.timeout));
        if let Some(setup) = place.hook(&variant.setup, &lane.setup)? {
            let uses_port = format!("{:?}", (&variant.setup, &lane.setup)).contains("{port}");
            self.port = place.port.filter(|_| uses_port);
            self.keeps_files = true;
            let ran = run_once(&setup, place.timeout).map_err(|fault| fault.of("the setup"));
            self.daemons = ran.inspect_err(|fault| self.failed_setup = Some(fault.clone()))?;
        }
        Ok(())
    }

    /// Runs `cleanup`, even after Ctrl-C.
    pub fn clean_up(&mut self) -> Step<()> {
        let Some((job, limit)) = self.cleanup.take() else { return Ok(()) };
        interrupt::despite(|| run_once(&job, limit))
            .map(drop)
            .map_err(|fault| fault.of("the cleanup"))
    }

    /// Gives a fresh worker an empty folder, unless a `setup` or another variant has a stake in it.
    pub fn reset_for_worker(&self) -> Step<()> {
        let is_empty = || self.scratch().read_dir().is_ok_and(|mut files| files.next().is_none());
        if !self.keeps_files && !is_empty() {
            scratch::remove(&self.scratch());
            std::fs::create_dir(self.scratch())?;
        }
        Ok(())
    }

    pub fn place<'a>(&self, plan: &'a Plan, cell: &Cell, session: &Session) -> Step<Place<'a>> {
        let variant = plan.variant(cell);
        let service = variant.service.as_ref().or(plan.file.spec.service.as_ref());
        let free_port =
            || TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr().map(|it| it.port());
        let port = service.map(|_| self.port.map_or_else(free_port, Ok)).transpose()?;
        let mut names = plan.fixed_names(session);
        names.set("scratch", self.scratch().display());
        names.set("cell", &self.name);
        port.inspect(|port| names.set("port", port));
        cell.params.iter().for_each(|(axis, value)| names.set(axis, value));
        let case = Case {
            variant: cell.variant.clone(),
            params: cell.params.clone(),
            scratch: self.scratch(),
            seed: session.provenance.seed,
            port,
            typed: plan.typed.clone(),
            ..Case::default()
        };
        Ok(Place {
            env: plan
                .env(Some(variant), &names, session)
                .into_iter()
                .collect::<Result<_, _>>()
                .map_err(Fault::BadInput)?,
            timeout: plan.timeouts[&cell.variant],
            counters_file: self.folder.join("counters"),
            plan,
            variant,
            service,
            port,
            names,
            case,
        })
    }

    pub fn scrubber(&self, plan: &Plan) -> Scrubber {
        let mut scrubber = plan.scrubber.clone();
        scrubber.hide(&self.scratch().to_string_lossy(), "{scratch}", true);
        scrubber.hide(&self.name, "{cell}", false);
        scrubber
    }

    fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.clean_up();
        self.daemons = None;
        scratch::remove(&self.folder);
    }
}

/// All that is needed to start one cell's programs.
pub(crate) struct Place<'a> {
    pub plan: &'a Plan,
    pub variant: &'a Variant,
    pub service: Option<&'a Service>,
    pub port: Option<u16>,
    pub timeout: Duration,
    pub case: Case,
    pub counters_file: PathBuf,
    names: Names,
    env: Vec<(String, String)>,
}

impl Place<'_> {
    /// A job for one of the variant's own programs.
    pub fn job(&self, program: &Program, role: Role) -> Step<Job> {
        let shell = self.plan.file.spec.shell || self.variant.shell;
        let words = self.names.words(program, shell).map_err(Fault::BadInput)?;
        Ok(Job {
            words,
            env: self.env.clone(),
            folder: self.plan.file.start_folder(),
            role,
            ..Job::default()
        })
    }

    /// The variant's own hook, or else the lane's.
    pub fn hook(&self, own: &Option<Program>, lane: &Option<Program>) -> Step<Option<Job>> {
        own.as_ref().or(lane.as_ref()).map(|program| self.job(program, Role::Hook)).transpose()
    }

    /// A path from the lane file, relative to the lane's folder.
    pub fn path(&self, template: &Option<String>) -> Step<Option<PathBuf>> {
        let filled = template.as_ref().map(|it| self.names.fill(it)).transpose();
        Ok(filled.map_err(Fault::BadInput)?.map(|path| self.plan.file.start_folder().join(path)))
    }
}
