//! Loading our own code into every Python, Node or native process of a job, through its environment.

use std::fs;
use std::path::PathBuf;

use evidence_process::{Job, Step};

use crate::context::CellContext;

/// All hooks lie below this folder of a cell's private one, so the tracer can leave their files out.
pub(super) const HOOKS_FOLDER: &str = "hooks";
const PYTHON_LOADER: &str = include_str!("sitecustomize.py");

/// One instrument's hooks, and the files through which it talks to them.
pub(super) struct Hooks {
    name: &'static str,
    pub folder: PathBuf,
}

impl Hooks {
    pub fn new(context: &CellContext, name: &'static str) -> Step<Self> {
        Ok(Self { name, folder: context.empty_private_folder(&format!("{HOOKS_FOLDER}/{name}"))? })
    }

    /// Python imports `source` at its start, as the module `evidence_NAME`.
    pub fn add_python(&self, job: &mut Job, source: &str) -> Step<()> {
        let module = format!("evidence_{}", self.name);
        fs::write(self.folder.join(format!("{module}.py")), source)?;
        fs::write(
            self.folder.join("sitecustomize.py"),
            PYTHON_LOADER.replace("%MODULE%", &module),
        )?;
        put_first(job, "PYTHONPATH", &self.folder.to_string_lossy(), ':');
        Ok(())
    }

    pub fn add_node(&self, job: &mut Job, source: &str) -> Step<()> {
        let path = self.folder.join("hook.cjs");
        fs::write(&path, source)?;
        // `NODE_OPTIONS` quotes a word as JSON does.
        let quoted = serde_json::Value::from(path.to_string_lossy());
        put_first(job, "NODE_OPTIONS", &format!("--require {quoted}"), ' ');
        Ok(())
    }

    pub fn add_library(&self, job: &mut Job, library: &[u8]) -> Step<()> {
        // It is found by its name, since `LD_PRELOAD` cannot hold a path with a space.
        let name = format!("libevidence_{}.so", self.name);
        fs::write(self.folder.join(&name), library)?;
        put_first(job, "LD_LIBRARY_PATH", &self.folder.to_string_lossy(), ':');
        put_first(job, "LD_PRELOAD", &name, ':');
        // AddressSanitizer otherwise refuses to start unless it is the first library.
        put_first(job, "ASAN_OPTIONS", "verify_asan_link_order=0", ':');
        Ok(())
    }
}

/// Puts `entry` at the start of the list that the job gets in the variable `name`.
fn put_first(job: &mut Job, name: &str, entry: &str, separator: char) {
    let own = job.env.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
    let rest = own.or_else(|| std::env::var(name).ok()).filter(|rest| !rest.is_empty());
    job.env
        .push((name.into(), rest.map_or(entry.into(), |rest| format!("{entry}{separator}{rest}"))));
}
