//! All that the extension needs from the world.

use std::any::Any;
use std::io::Result;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::Fingerprint;

/// Holds a lock until it is dropped.
pub type Guard = Box<dyn Any>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stat {
    pub fingerprint: Fingerprint,
    pub accessed_ns: i64,
    pub allocated_bytes: u64,
    pub links: u64,
}

pub struct Entry {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// The agent's session files.
pub trait Sessions {
    /// The real path, even of a file that does not exist yet.
    fn resolve(&self, path: &Path) -> Result<PathBuf>;
    /// None for a file that is gone.
    fn stat(&self, path: &Path) -> Result<Option<Stat>>;
    /// A folder's files and folders by name alone. Links are left out.
    fn list(&self, folder: &Path) -> Result<Vec<Entry>>;
    fn read(&self, path: &Path) -> Result<Vec<u8>>;
    fn restore_times(&self, path: &Path, from: &Stat) -> Result<()>;
}

/// The extension's own folder. Files in it are named, not given by path.
pub trait StateFolder {
    /// Waits until no other process is in the folder.
    fn lock(&self) -> Result<Guard>;
    /// Shows other processes that `session` is active, for as long as this one lives.
    fn lease(&self, session: &str) -> Result<Guard>;
    fn is_leased(&self, session: &str) -> Result<bool>;
    /// None for a file that is missing.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    fn write_synced(&self, name: &str, bytes: &[u8]) -> Result<()>;
    fn append_synced(&self, name: &str, bytes: &[u8]) -> Result<()>;
    fn rename(&self, from: &str, to: &str) -> Result<()>;
    fn sync(&self) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    pub logical_bytes: u64,
    pub compression: Option<Compression>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compression {
    pub is_zlib: bool,
    pub allocated_bytes: u64,
}

/// The compressor. `compress` and `decompress` may succeed having done nothing.
pub trait Tool {
    fn version(&self) -> Result<String>;
    /// None for a file that is gone.
    fn info(&self, path: &Path) -> Result<Option<Info>>;
    fn compress(&self, path: &Path) -> Result<()>;
    fn decompress(&self, path: &Path) -> Result<()>;
}

pub trait Clock {
    fn now(&self) -> Timestamp;
}

impl<F: Fn() -> Timestamp> Clock for F {
    fn now(&self) -> Timestamp {
        self()
    }
}

pub struct Ports {
    pub sessions: Box<dyn Sessions>,
    pub state: Box<dyn StateFolder>,
    pub tool: Box<dyn Tool>,
    pub clock: Box<dyn Clock>,
    /// Times the stage `serialisation`, which no port covers.
    pub recorder: evidence_harness::Recorder,
}

/// A port whose every call goes through `around`, to count it, time it or make it fail.
pub struct Intercepted<P, A> {
    pub port: P,
    pub around: A,
}

pub trait Around {
    /// `call` is such as `sessions.stat`, and `bytes` is how much it writes.
    fn around<T>(
        &self,
        call: &'static str,
        bytes: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T>;
}

macro_rules! intercept {
    ($port:ident as $prefix:literal: $($method:ident($($name:ident: $kind:ty),*) -> $output:ty $([$bytes:ident])?;)*) => {
        impl<P: $port, A: Around> $port for Intercepted<P, A> {
            $(fn $method(&self, $($name: $kind),*) -> Result<$output> {
                let call = concat!($prefix, ".", stringify!($method));
                self.around.around(call, 0 $(+ $bytes.len())?, || self.port.$method($($name),*))
            })*
        }
    };
}

intercept! { Sessions as "sessions":
    resolve(path: &Path) -> PathBuf;
    stat(path: &Path) -> Option<Stat>;
    list(folder: &Path) -> Vec<Entry>;
    read(path: &Path) -> Vec<u8>;
    restore_times(path: &Path, from: &Stat) -> ();
}

intercept! { StateFolder as "state":
    lock() -> Guard;
    lease(session: &str) -> Guard;
    is_leased(session: &str) -> bool;
    read(name: &str) -> Option<Vec<u8>>;
    write_synced(name: &str, bytes: &[u8]) -> () [bytes];
    append_synced(name: &str, bytes: &[u8]) -> () [bytes];
    rename(from: &str, to: &str) -> ();
    sync() -> ();
}

intercept! { Tool as "tool":
    version() -> String;
    info(path: &Path) -> Option<Info>;
    compress(path: &Path) -> ();
    decompress(path: &Path) -> ();
}
