//! Resolves symbolic links and `..` in the paths that a program passes to system calls.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

/// Caches the canonical path of each directory. Clear the cache whenever something may have been
/// renamed or removed.
#[derive(Default)]
pub(super) struct PathResolver(HashMap<PathBuf, PathBuf>);

impl PathResolver {
    pub fn clear_cache(&mut self) {
        self.0.clear();
    }

    /// `path` with every symbolic link resolved except in its last component. It need not exist.
    pub fn resolve_parent(&mut self, path: &Path) -> PathBuf {
        // Links such as /proc/self would resolve to the tracer, not to the traced program.
        if ["/proc", "/dev/fd"].iter().any(|special| path.starts_with(special)) {
            return path.into();
        }
        match (path.parent(), path.components().next_back()) {
            (Some(folder), Some(Component::Normal(name))) => self.resolve(folder).join(name),
            (Some(folder), Some(Component::ParentDir)) => {
                let real = self.resolve(folder);
                real.parent().unwrap_or(&real).into()
            }
            _ => path.into(),
        }
    }

    /// The canonical form of `path` or, if it does not exist, of as much of it as does.
    pub fn resolve(&mut self, path: &Path) -> PathBuf {
        if let Some(real) = self.0.get(path) {
            return real.clone();
        }
        match path.canonicalize() {
            Ok(real) => self.0.entry(path.into()).or_insert(real).clone(),
            Err(_) => self.resolve_parent(path),
        }
    }
}
