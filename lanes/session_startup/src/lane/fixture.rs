//! Synthetic sessions, all recorded as completed and not beneficial, with maintenance not due.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use evidence_harness::{BadInput, Case, Result};
use jiff::Timestamp;

use super::ZLIB_TOOL;
use super::meter::metered;
use super::strategies::Strategy;
use crate::applesauce::Applesauce;
use crate::disk::{DiskSessions, DiskState};
use crate::ports::{Info, Ports, Sessions, StateFolder, Tool};
use crate::{Claim, Config, Extension, Inventory, Layout, Outcome, Record, State, TOOL_VERSION};

/// 2026-01-02T03:04:05.678Z. A fixed clock keeps maintenance away and the byte counts exact.
const NOW: Timestamp = Timestamp::constant(1_767_323_045, 678_000_000);
/// Names are padded to give paths of this length, wherever the scratch folder is.
const PATH_BYTES: usize = 178;
const CONTENT: &[u8] =
    b"{\"type\":\"message\",\"role\":\"user\",\"text\":\"A synthetic session.\"}\n";

pub struct Fixture {
    pub(super) strategy: Strategy,
    pub(super) extension: Extension,
    pub(super) claim: Claim,
    sessions: usize,
    /// The main inventory file as it is before a start-up.
    pristine: Vec<u8>,
}

impl Fixture {
    pub(super) fn new(case: &Case) -> Result<Self> {
        let (strategy, layout) = case.variant_among(&[
            ("original", (Strategy::Original, Layout::Single)),
            ("batched_saves", (Strategy::BatchedSaves, Layout::Single)),
            ("trust_settled", (Strategy::TrustSettled, Layout::Single)),
            ("inventory_only", (Strategy::Lifecycle, Layout::Single)),
            ("split_inventory", (Strategy::Lifecycle, Layout::Split)),
        ])?;
        let (scratch, sessions) = (case.scratch.canonicalize()?, case.count("sessions")?);
        // The variants at one point share the session files, which none of them changes.
        let (root, state) =
            (scratch.join("sessions"), scratch.join(format!("state-{}", case.variant)));
        let ports = Ports {
            sessions: metered(DiskSessions, &case.recorder),
            state: metered(DiskState(state.clone()), &case.recorder),
            tool: tool(case)?,
            clock: Box::new(|| NOW),
            recorder: case.recorder.clone(),
        };
        let mut extension = Extension::new(ports, Config { roots: vec![root.clone()], layout });
        let claim = extension.claim(&session_path(&root, sessions))?;
        let kept = state.join("pristine.json");
        if !kept.exists() {
            record_history(&extension, &root, sessions)?;
            fs::copy(state.join("inventory.json"), &kept)?;
        }
        Ok(Self { strategy, extension, claim, sessions, pristine: fs::read(kept)? })
    }

    pub fn first_session(&self) -> PathBuf {
        session_path(&self.extension.config.roots[0], 0)
    }

    /// Synced like a real save, so that the timed one does not pay for this one.
    pub(super) fn reset(&self) -> Result<()> {
        let state: &dyn StateFolder = &*self.extension.ports.state;
        state.write_synced("inventory.json", &self.pristine)?;
        Ok(state.sync()?)
    }

    /// Each session's number, state and outcome, read back from disk.
    pub(super) fn logical_inventory(&self) -> Result<String> {
        let mut inventory = Inventory::load(&self.extension.ports, self.extension.config.layout)?;
        inventory.load_whole()?;
        let lines = inventory.records().iter().map(|(path, record)| {
            let number = path.rsplit(['_', '.']).nth(1).and_then(|digits| digits.parse().ok());
            line(number.unwrap_or(usize::MAX), record.state, record.outcome, record.logical_bytes)
        });
        Ok(lines.collect())
    }

    pub(super) fn expected_inventory(&self) -> String {
        let completed = |number| {
            line(number, State::Completed, Some(Outcome::NotBeneficial), CONTENT.len() as u64)
        };
        (0..self.sessions)
            .map(completed)
            .chain([line(self.sessions, State::Unverified, None, 0)])
            .collect()
    }
}

fn line(number: usize, state: State, outcome: Option<Outcome>, bytes: u64) -> String {
    format!("{number} {state:?} {outcome:?} {bytes}\n")
}

fn session_path(root: &Path, number: usize) -> PathBuf {
    let (prefix, suffix) = ("2026-01-02T03-04-05-678Z_", ".jsonl");
    let digits =
        PATH_BYTES.saturating_sub(root.as_os_str().len() + 1 + prefix.len() + suffix.len()).max(7);
    root.join(format!("{prefix}{number:0digits$}{suffix}"))
}

fn record_history(extension: &Extension, root: &Path, sessions: usize) -> io::Result<()> {
    fs::create_dir_all(root)?;
    let mut inventory = Inventory::load(&extension.ports, extension.config.layout)?;
    for path in (0..sessions).map(|number| session_path(root, number)) {
        if !path.exists() {
            File::create(&path)?.write_all(CONTENT)?;
        }
        let record = Record {
            outcome: Some(Outcome::NotBeneficial),
            fingerprint: DiskSessions.stat(&path)?.map(|stat| stat.fingerprint),
            logical_bytes: CONTENT.len() as u64,
            allocated_bytes: 4096,
            tool_version: Some(TOOL_VERSION.into()),
            ..Record::new(State::Completed, NOW)
        };
        inventory.set(&path.to_string_lossy(), record);
    }
    inventory.set_maintained_at(NOW);
    inventory.save()
}

fn tool(case: &Case) -> Result<Box<dyn Tool>> {
    let program = match case
        .choice("tool", &[("stub", None), ("zlib", Some(true)), ("applesauce", Some(false))])?
    {
        None => return Ok(metered(Stub, &case.recorder)),
        Some(true) => Applesauce::program(std::env::current_exe()?, &ZLIB_TOOL),
        Some(false) => Applesauce::program("applesauce", &[]),
    };
    match program.version() {
        Ok(version) if version == TOOL_VERSION => Ok(metered(program, &case.recorder)),
        found => Err(BadInput::because(format!(
            "the tool must be {TOOL_VERSION}, a macOS program, but running it gave: {}; use tool=zlib",
            found.unwrap_or_else(|cause| cause.to_string())
        ))),
    }
}

/// Answers in process that nothing is compressed, and compresses nothing.
struct Stub;

impl Tool for Stub {
    fn version(&self) -> io::Result<String> {
        Ok(TOOL_VERSION.into())
    }

    fn info(&self, _: &Path) -> io::Result<Option<Info>> {
        Ok(Some(Info { logical_bytes: CONTENT.len() as u64, compression: None }))
    }

    fn compress(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn decompress(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}
