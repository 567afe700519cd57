//! Taking one session from any state to a saved result.

use std::io::{self, Result};
use std::path::Path;

use crate::ports::{Info, Ports, Stat};
use crate::{Inventory, LEVEL, Outcome, RATIO, Record, State, TOOL_VERSION, zlib};

const BLOCK_BYTES: u64 = 4096;
/// Applesauce compresses pieces of this size independently.
const PIECE_BYTES: usize = 64 << 10;

/// Why a session did not reach an outcome.
enum Stop {
    Gone,
    /// This is recorded, and the session is retried at the next start-up.
    Unfinished(State, String),
    /// The inventory could not be saved, which the caller must hear of.
    Unsaved(io::Error),
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        Self::Unfinished(State::Failed, cause.to_string())
    }
}

fn ensure(holds: bool, state: State, otherwise: &str) -> std::result::Result<(), Stop> {
    if holds { Ok(()) } else { Err(Stop::Unfinished(state, otherwise.into())) }
}

type Attempt<T> = std::result::Result<T, Stop>;

pub(crate) struct Processor<'a, 'ports> {
    ports: &'ports Ports,
    inventory: &'a mut Inventory<'ports>,
    /// Asked for once, and only when a file needs the tool.
    version: Option<String>,
}

impl<'a, 'ports> Processor<'a, 'ports> {
    pub fn new(ports: &'ports Ports, inventory: &'a mut Inventory<'ports>) -> Self {
        Self { ports, inventory, version: None }
    }

    /// Leaves alone a session that any process has active.
    pub fn process(&mut self, path: &str) -> Result<()> {
        if self.ports.state.is_leased(path)? {
            return Ok(());
        }
        let now = self.ports.clock.now();
        let known = self.inventory.get(path);
        let mut record =
            Record { checked_at: now, ..known.unwrap_or_else(|| Record::new(State::Pending, now)) };
        match self.settle(path, &mut record) {
            Ok(()) => self.inventory.set(path, Record { state: State::Completed, ..record }),
            Err(Stop::Unfinished(state, why)) => {
                self.inventory
                    .set(path, Record { state, error: Some(why), outcome: None, ..record });
            }
            Err(Stop::Gone) => self.inventory.remove(path),
            Err(Stop::Unsaved(cause)) => return Err(cause),
        }
        self.inventory.save()
    }

    fn settle(&mut self, key: &str, record: &mut Record) -> Attempt<()> {
        let path = Path::new(key);
        let before = self.stat(path)?;
        // The old fingerprint is compared before anything overwrites it.
        if record.is_verified() && record.fingerprint == Some(before.fingerprint) {
            return Ok(());
        }
        (record.fingerprint, record.outcome, record.error) = (Some(before.fingerprint), None, None);
        record.tool_version = Some(self.version()?.into());
        let known_tool = record.tool_version.as_deref() == Some(TOOL_VERSION);
        ensure(known_tool, State::Incompatible, &format!("the tool must be {TOOL_VERSION}"))?;
        ensure(before.links == 1, State::Incompatible, "the tool skips a hard-linked file")?;

        self.inventory.set(key, Record { state: State::Pending, ..record.clone() });
        self.inventory.save().map_err(Stop::Unsaved)?;
        let found = self.info(path)?;
        let outcome = self.compress(path, &before, &found)?;

        if self.stat(path)?.fingerprint.modified_ns != before.fingerprint.modified_ns {
            self.ports.sessions.restore_times(path, &before)?;
        }
        let after = self.stat(path)?;
        (record.outcome, record.fingerprint) = (Some(outcome), Some(after.fingerprint));
        (record.logical_bytes, record.allocated_bytes) =
            (found.logical_bytes, after.allocated_bytes);
        Ok(())
    }

    /// The tool exits 0 even when it skipped or failed, so each step is judged by looking again.
    fn compress(&self, path: &Path, before: &Stat, found: &Info) -> Attempt<Outcome> {
        let unchanged = self.stat(path)?.fingerprint == before.fingerprint;
        ensure(unchanged, State::Pending, "the file changed while it was being processed")?;
        let mut plain_allocation = before.allocated_bytes;
        // Nothing shows that this compression was ever verified, so it is done again.
        if found.compression.is_some() {
            self.decompress(path, found)?;
            plain_allocation = self.stat(path)?.allocated_bytes;
        }
        self.ports.tool.compress(path)?;
        let Some(compression) = self.inspect(path, found)?.compression else {
            let would_pay = would_clearly_pay(&self.ports.sessions.read(path)?, plain_allocation)?;
            return ensure(
                !would_pay,
                State::Failed,
                "the tool left a compressible file as it was",
            )
            .map(|()| Outcome::NotBeneficial);
        };
        ensure(compression.is_zlib, State::Incompatible, "the tool did not use zlib")?;
        if pays(compression.allocated_bytes, found.logical_bytes, plain_allocation) {
            return Ok(Outcome::Compressed);
        }
        self.decompress(path, found).map(|()| Outcome::NotBeneficial)
    }

    fn decompress(&self, path: &Path, original: &Info) -> Attempt<()> {
        self.ports.tool.decompress(path)?;
        ensure(
            self.inspect(path, original)?.compression.is_none(),
            State::Failed,
            "the tool did not decompress it",
        )
    }

    fn inspect(&self, path: &Path, original: &Info) -> Attempt<Info> {
        let info = self.info(path)?;
        ensure(
            info.logical_bytes == original.logical_bytes,
            State::Failed,
            "the file's length changed",
        )?;
        Ok(info)
    }

    fn info(&self, path: &Path) -> Attempt<Info> {
        // The tool is as silent about a file that it cannot read as about one that is gone.
        let silent = || {
            self.stat(path)
                .err()
                .unwrap_or_else(|| io::Error::other("the tool says nothing of it").into())
        };
        self.ports.tool.info(path)?.ok_or_else(silent)
    }

    fn stat(&self, path: &Path) -> Attempt<Stat> {
        self.ports.sessions.stat(path)?.ok_or(Stop::Gone)
    }

    fn version(&mut self) -> Result<&str> {
        let version = self.version.take().map_or_else(|| self.ports.tool.version(), Ok)?;
        Ok(self.version.insert(version))
    }
}

fn pays(allocated: u64, logical_bytes: u64, plain_allocation: u64) -> bool {
    allocated as f64 <= RATIO * logical_bytes as f64 && allocated < plain_allocation
}

/// Tells a tool that failed silently from one that rightly declined, by trying zlib here. The
/// margin of a tenth and a block leaves close calls to the tool.
fn would_clearly_pay(content: &[u8], plain_allocation: u64) -> Result<bool> {
    let mut packed = 0;
    for piece in content.chunks(PIECE_BYTES) {
        packed += zlib::deflate(piece, LEVEL)?.len() as u64;
    }
    let allocated = (packed + packed / 10).next_multiple_of(BLOCK_BYTES) + BLOCK_BYTES;
    Ok(pays(allocated, content.len() as u64, plain_allocation))
}
