//! What the lanes of one command share.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use evidence_model::{Error, Provenance, Record, Result};
use evidence_process::scratch::Scratch;
use evidence_process::{Guardian, interrupt};

use crate::provenance;

/// Names the project that an outer `evidence` has locked, so that an inner one does not wait for it.
pub(crate) const LOCKED_VARIABLE: &str = "EVIDENCE_LOCKED";

/// Reported between steps, never while anything is timed.
pub struct Progress<'a> {
    pub activity: &'a str,
    pub done: usize,
    /// Zero when the amount of work is not known.
    pub total: usize,
}

pub struct Session {
    pub(crate) root: PathBuf,
    pub(crate) provenance: Provenance,
    /// Holds the `cleanup` steps.
    pub(crate) guardian: Guardian,
    scratch: Scratch,
    folders_made: AtomicUsize,
    on_progress: Box<dyn Fn(Progress) + Sync>,
    _project_lock: File,
}

impl Session {
    /// Takes the project for this command alone, so that two never disturb each other's timings.
    pub fn open(root: &Path, seed: u64, on_progress: Box<dyn Fn(Progress) + Sync>) -> Result<Self> {
        interrupt::listen()?;
        let lock = File::open(root).map_err(|cause| Error::reading(root, cause))?;
        let inherited = std::env::var_os(LOCKED_VARIABLE).is_some_and(|locked| locked == root);
        let mut announced = false;
        while !inherited && matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            if !std::mem::replace(&mut announced, true) {
                eprintln!("Waiting for another evidence command in this project to finish.");
            }
            std::thread::sleep(Duration::from_millis(50));
            if interrupt::requested() {
                return Err(Error::Interrupted);
            }
        }
        let scratch =
            Scratch::create().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))?;
        Ok(Self {
            root: root.into(),
            provenance: provenance::gather(root, seed),
            guardian: Guardian::new(vec![lock.try_clone()?, scratch.lock.try_clone()?]),
            scratch,
            folders_made: AtomicUsize::new(0),
            on_progress,
            _project_lock: lock,
        })
    }

    /// A record with this command's provenance, and nothing else yet.
    pub fn blank_record(&self, lane: &str) -> Record {
        Record { lane: lane.into(), provenance: self.provenance.clone(), ..Record::default() }
    }

    pub fn progress(&self, activity: &str, done: usize, total: usize) {
        (self.on_progress)(Progress { activity, done, total });
    }

    /// A new empty folder, and a name for it that is safe in SQL. Names have one length, so that
    /// no count of bytes depends on which cell came first.
    pub(crate) fn new_folder(&self) -> std::io::Result<(PathBuf, String)> {
        let number = self.folders_made.fetch_add(1, Ordering::Relaxed);
        let folder = self.scratch.path.join(format!("{number:06}"));
        std::fs::create_dir(&folder)?;
        Ok((folder, format!("cell_{}_{number:06}", self.scratch.tag())))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        evidence_process::dismiss_idle();
    }
}
