//! From a path as a program spelt it to the file that it means.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

/// Remembers the real path of each folder. Forget them whenever a name may have moved.
#[derive(Default)]
pub(super) struct Resolver(HashMap<PathBuf, PathBuf>);

impl Resolver {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// `path` with every link resolved except its last part. It need not exist.
    pub fn entry(&mut self, path: &Path) -> PathBuf {
        // Links such as /proc/self would resolve to the observer, not to the program.
        if ["/proc", "/dev/fd"].iter().any(|special| path.starts_with(special)) {
            return path.into();
        }
        match (path.parent(), path.components().next_back()) {
            (Some(folder), Some(Component::Normal(name))) => self.whole(folder).join(name),
            (Some(folder), Some(Component::ParentDir)) => {
                let real = self.whole(folder);
                real.parent().unwrap_or(&real).into()
            }
            _ => path.into(),
        }
    }

    pub fn whole(&mut self, path: &Path) -> PathBuf {
        if let Some(real) = self.0.get(path) {
            return real.clone();
        }
        match path.canonicalize() {
            Ok(real) => self.0.entry(path.into()).or_insert(real).clone(),
            Err(_) => self.entry(path),
        }
    }
}
