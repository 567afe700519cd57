//! The start-ups that came before the lifecycle's own, built from its parts.

use std::io::Result;
use std::path::Path;

use crate::extension::key;
use crate::maintenance::{files_under, is_session};
use crate::processing::Processor;
use crate::{Claim, Extension, Outcome, Record};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    Original,
    BatchedSaves,
    TrustSettled,
    Lifecycle,
}

impl Strategy {
    pub fn start(self, extension: &Extension, claim: &Claim) -> Result<()> {
        if self == Self::Lifecycle {
            return extension.start_claimed(claim);
        }
        let (ports, mut inventory) = (&extension.ports, extension.activate(claim)?);
        inventory.load_whole()?;
        if self == Self::Original {
            inventory.save()?;
        }
        for root in &extension.config.roots {
            for found in files_under(&*ports.sessions, root)?.iter().filter(|path| is_session(path))
            {
                let path = key(ports.sessions.resolve(Path::new(found))?)?;
                let known = inventory.records().get(&path).filter(|record| record.is_completed());
                match known
                    .map(|record| self.confirm(extension, &path, record))
                    .transpose()?
                    .flatten()
                {
                    Some(confirmed) => inventory.set(&path, confirmed),
                    None => Processor::new(ports, &mut inventory).process(&path)?,
                }
                if self == Self::Original {
                    inventory.save()?;
                }
            }
        }
        inventory.save()
    }

    /// The record with a new time of checking, if it still describes the file.
    fn confirm(self, extension: &Extension, path: &str, record: &Record) -> Result<Option<Record>> {
        let (ports, path) = (&extension.ports, Path::new(path));
        let mut holds =
            ports.sessions.stat(path)?.map(|stat| stat.fingerprint) == record.fingerprint;
        if self != Self::TrustSettled {
            let is_compressed = ports.tool.info(path)?.map(|info| info.compression.is_some());
            holds &= is_compressed == Some(record.outcome == Some(Outcome::Compressed));
        }
        Ok(holds.then(|| Record { checked_at: ports.clock.now(), ..record.clone() }))
    }
}
