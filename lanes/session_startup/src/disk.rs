//! The file-system ports on a real disk.

use std::fs::{self, File, FileTimes, TryLockError};
use std::io::{ErrorKind, Result, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use sha2::{Digest, Sha256};

use crate::Fingerprint;
use crate::ports::{Entry, Guard, Sessions, Stat, StateFolder};

pub(crate) fn unless_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub struct DiskSessions;

impl Sessions for DiskSessions {
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        if let Some(real) = unless_missing(path.canonicalize())? {
            return Ok(real);
        }
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(ErrorKind::NotFound.into());
        };
        // A link to a file that is still to be written stands for that file.
        match fs::read_link(&path) {
            Ok(target) => self.resolve(&folder.join(target)),
            Err(_) => Ok(self.resolve(folder)?.join(name)),
        }
    }

    fn stat(&self, path: &Path) -> Result<Option<Stat>> {
        let ns = |seconds: i64, ns: i64| seconds.saturating_mul(1_000_000_000).saturating_add(ns);
        Ok(unless_missing(fs::metadata(path))?.map(|about| Stat {
            fingerprint: Fingerprint {
                size: about.len(),
                modified_ns: ns(about.mtime(), about.mtime_nsec()),
                changed_ns: ns(about.ctime(), about.ctime_nsec()),
                file_id: (u128::from(about.dev()) << 64 | u128::from(about.ino())).to_be_bytes(),
            },
            accessed_ns: ns(about.atime(), about.atime_nsec()),
            allocated_bytes: about.blocks() * 512,
            links: about.nlink(),
        }))
    }

    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if kind.is_file() || kind.is_dir() {
                entries.push(Entry { path: entry.path(), is_folder: kind.is_dir() });
            }
        }
        Ok(entries)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        fs::read(path)
    }

    fn restore_times(&self, path: &Path, from: &Stat) -> Result<()> {
        let time = |ns: i64| {
            let distance = Duration::from_nanos(ns.unsigned_abs());
            if ns < 0 { UNIX_EPOCH - distance } else { UNIX_EPOCH + distance }
        };
        let times = FileTimes::new().set_accessed(time(from.accessed_ns));
        File::open(path)?.set_times(times.set_modified(time(from.fingerprint.modified_ns)))
    }
}

pub struct DiskState(pub PathBuf);

impl DiskState {
    fn lease_path(&self, session: &str) -> PathBuf {
        self.0.join(format!("active-{}.lock", hex::encode(&Sha256::digest(session)[..16])))
    }
}

impl StateFolder for DiskState {
    fn lock(&self) -> Result<Guard> {
        fs::create_dir_all(&self.0)?;
        let folder = File::open(&self.0)?;
        folder.lock()?;
        Ok(Box::new(folder))
    }

    fn lease(&self, session: &str) -> Result<Guard> {
        let file = File::create(self.lease_path(session))?;
        file.lock_shared()?;
        Ok(Box::new(file))
    }

    /// The kernel frees the lease of a process that died. Its file is removed here.
    fn is_leased(&self, session: &str) -> Result<bool> {
        let path = self.lease_path(session);
        match unless_missing(File::open(&path))?.map(|file| file.try_lock()) {
            None => Ok(false),
            Some(Ok(())) => fs::remove_file(path).map(|()| false),
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(cause))) => Err(cause),
        }
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        unless_missing(fs::read(self.0.join(name)))
    }

    fn write_synced(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut file = File::create(self.0.join(name))?;
        file.write_all(bytes)?;
        file.sync_all()
    }

    fn append_synced(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(self.0.join(name))?;
        file.write_all(bytes)?;
        file.sync_all()
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    fn sync(&self) -> Result<()> {
        File::open(&self.0)?.sync_all()
    }
}
