//! Finding out which files below one folder a job reads or executes, at any time in its life.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Each entry of the log is one of these bytes, then a path or a reason, then a NUL.
const READ: u8 = b'r';
const EXECUTED: u8 = b'x';
const GAP: u8 = b'!';

/// A folder to watch. Tracers append what they see to a log, so that several jobs can share one
/// watch, and nothing is lost when a job is killed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// A canonical path.
    pub folder: PathBuf,
    pub log: PathBuf,
}

/// What the watched jobs did. Every path is canonical.
#[derive(Default)]
pub struct Touched {
    pub read: BTreeSet<PathBuf>,
    pub executed: BTreeSet<PathBuf>,
    /// Why a file may have been missed.
    pub gap: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Sighting {
    Read(PathBuf),
    Executed(PathBuf),
    Gap(String),
}

impl Watch {
    /// Starts with an empty log.
    pub fn new(folder: PathBuf, log: PathBuf) -> io::Result<Self> {
        File::create(&log).map(|_| Self { folder, log })
    }

    pub fn record(&self, sighting: &Sighting) -> io::Result<()> {
        let (kind, text) = match sighting {
            Sighting::Read(path) => (READ, path.as_os_str().as_bytes()),
            Sighting::Executed(path) => (EXECUTED, path.as_os_str().as_bytes()),
            Sighting::Gap(reason) => (GAP, reason.as_bytes()),
        };
        // One write, so that the entries of two tracers cannot interleave.
        File::options().append(true).open(&self.log)?.write_all(&[&[kind], text, &[0]].concat())
    }

    pub fn touched(&self) -> io::Result<Touched> {
        let mut touched = Touched::default();
        let log = fs::read(&self.log)?;
        for (kind, text) in log.split(|byte| *byte == 0).filter_map(<[u8]>::split_first) {
            match *kind {
                READ => _ = touched.read.insert(OsStr::from_bytes(text).into()),
                EXECUTED => _ = touched.executed.insert(OsStr::from_bytes(text).into()),
                _ => touched.gap = Some(String::from_utf8_lossy(text).into()),
            }
        }
        Ok(touched)
    }
}
