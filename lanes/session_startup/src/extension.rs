//! The lifecycle: start-up, switching and shutdown.

use std::io::{self, Result};
use std::path::{Path, PathBuf};

use crate::ports::{Guard, Ports};
use crate::processing::Processor;
use crate::{Inventory, Layout, Record, State, maintenance};

pub struct Config {
    /// The folders in which the agent keeps sessions.
    pub roots: Vec<PathBuf>,
    pub layout: Layout,
}

pub struct Extension {
    pub ports: Ports,
    pub config: Config,
    active: Option<(String, Guard)>,
}

/// The state folder's lock, with the session that is about to become active.
pub struct Claim {
    session: String,
    _lock: Guard,
}

pub(crate) fn key(path: PathBuf) -> Result<String> {
    let refusal =
        |path| io::Error::other(format!("the session path {path:?} is not UTF-8; rename it"));
    path.into_os_string().into_string().map_err(refusal)
}

impl Extension {
    pub fn new(ports: Ports, config: Config) -> Self {
        Self { ports, config, active: None }
    }

    /// Activates `session`, runs maintenance if it is due, and retries what is not completed.
    pub fn start(&mut self, session: &Path) -> Result<()> {
        let claim = self.claim(session)?;
        self.start_claimed(&claim)
    }

    /// The first half of [`Self::start`]: resolving the path and taking the locks.
    pub fn claim(&mut self, session: &Path) -> Result<Claim> {
        let session = key(self.ports.sessions.resolve(session)?)?;
        let lock = self.ports.state.lock()?;
        self.active = Some((session.clone(), self.ports.state.lease(&session)?));
        Ok(Claim { session, _lock: lock })
    }

    /// The second half of [`Self::start`].
    pub fn start_claimed(&self, claim: &Claim) -> Result<()> {
        let mut inventory = self.activate(claim)?;
        maintenance::run_if_due(&self.ports, &self.config.roots, &mut inventory)?;
        inventory.save()?;
        let is_unfinished =
            |(path, record): &(&String, &Record)| !record.is_completed() && **path != claim.session;
        let unfinished: Vec<String> =
            inventory.records().iter().filter(is_unfinished).map(|it| it.0.clone()).collect();
        let mut processor = Processor::new(&self.ports, &mut inventory);
        unfinished.iter().try_for_each(|path| processor.process(path))
    }

    /// Activates `session`, and processes the one that it replaces.
    pub fn switch(&mut self, session: &Path) -> Result<()> {
        let outgoing = self.active.as_ref().map(|(path, _)| path.clone());
        let claim = self.claim(session)?;
        let mut inventory = self.activate(&claim)?;
        inventory.save()?;
        outgoing.map_or(Ok(()), |path| self.finish(&path, &mut inventory))
    }

    /// Processes the active session, and nothing else.
    pub fn shut_down(&mut self) -> Result<()> {
        let _lock = self.ports.state.lock()?;
        let Some((path, lease)) = self.active.take() else { return Ok(()) };
        drop(lease);
        self.finish(&path, &mut Inventory::load(&self.ports, self.config.layout)?)
    }

    /// The inventory with the session's marker, not yet saved. The marker keeps what was known
    /// about the file, in case it turns out not to have changed.
    pub(crate) fn activate(&self, claim: &Claim) -> Result<Inventory<'_>> {
        let mut inventory = Inventory::load(&self.ports, self.config.layout)?;
        let known = inventory.get(&claim.session);
        let record =
            known.unwrap_or_else(|| Record::new(State::Unverified, self.ports.clock.now()));
        inventory.set(&claim.session, Record { state: State::Unverified, ..record });
        Ok(inventory)
    }

    fn finish<'a>(&'a self, path: &str, inventory: &mut Inventory<'a>) -> Result<()> {
        if inventory.get(path).is_none_or(|marker| marker.fingerprint.is_none())
            && let Some(earlier) = inventory.archived(path)?
        {
            inventory.set(path, Record { state: State::Unverified, ..earlier });
        }
        Processor::new(&self.ports, inventory).process(path)
    }
}
