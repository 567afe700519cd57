//! The environment that keeps one side of a comparison in its own tree.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use evidence_model::Result;
use evidence_process::git_environment;

use crate::session::Session;

/// The variables that say where code is. Any other may name data, which both sides must share.
const CODE_PATHS: [&str; 8] = [
    "PATH",
    PYTHON_PATH,
    "VIRTUAL_ENV",
    "NODE_PATH",
    "CLASSPATH",
    "LD_LIBRARY_PATH",
    "PERL5LIB",
    "RUBYLIB",
];
const PYTHON_PATH: &str = "PYTHONPATH";
const PYTHON_HOOK: &str = include_str!("sitecustomize.py");

pub(crate) struct Side {
    /// The tops of the side's own tree and of the working tree, which are equal on the new side.
    tops: [PathBuf; 2],
    /// Holds the `sitecustomize.py` that redirects editable installs.
    pub hook_folder: PathBuf,
}

impl Side {
    pub fn prepare(
        stands_for: Option<[PathBuf; 2]>,
        root: &Path,
        session: &Session,
    ) -> Result<Self> {
        // In a git hook, an old build that runs git would otherwise work on the user's repository.
        git_environment::hide_from_jobs();
        let tops = stands_for.unwrap_or_else(|| [top_above(root); 2].map(Into::into));
        // A JSON string is also a Python string.
        let [own, working] =
            tops.each_ref().map(|top| serde_json::Value::from(top.to_string_lossy()).to_string());
        let hook =
            PYTHON_HOOK.replace("\"%OWN_TREE%\"", &own).replace("\"%WORKING_TREE%\"", &working);
        let (hook_folder, _) = session.new_folder()?;
        std::fs::write(hook_folder.join("sitecustomize.py"), hook)?;
        Ok(Self { tops, hook_folder })
    }

    /// The lane's `written` variables, with this side's own before and after them.
    pub fn environment(&self, written: Vec<(String, String)>) -> Vec<(String, String)> {
        let [own, working] = &self.tops;
        let mut variables = Vec::new();
        if own != working {
            variables.extend(search_paths(own, working));
            // The cache may lie in another repository, such as one that holds a home folder.
            let above = own.parent().unwrap_or(own).to_string_lossy();
            variables.push(("GIT_CEILING_DIRECTORIES".into(), above.into()));
        }
        variables.extend(written);
        let last_set = variables.iter().rfind(|(name, _)| name == PYTHON_PATH);
        let rest = last_set.map(|it| it.1.clone()).or_else(|| std::env::var(PYTHON_PATH).ok());
        let hook = self.hook_folder.to_string_lossy();
        let python_path = match rest.filter(|rest| !rest.is_empty()) {
            Some(rest) => format!("{hook}:{rest}"),
            None => hook.into(),
        };
        variables.push((PYTHON_PATH.into(), python_path));
        variables
    }
}

/// The top of the repository that holds the project, or else the project's own root.
pub(crate) fn top_above(root: &Path) -> &Path {
    root.ancestors().find(|it| it.join(".git").exists()).unwrap_or(root)
}

/// The inherited search paths that lead into the working tree, redirected to the `old` tree. An
/// entry that the old tree lacks, such as a virtual environment, stays as it is.
fn search_paths(old: &Path, today: &Path) -> Vec<(String, String)> {
    let moved = |entry: &PathBuf| {
        let real = entry.canonicalize().ok().filter(|_| entry.is_absolute())?;
        Some(old.join(real.strip_prefix(today).ok()?)).filter(|it| it.exists())
    };
    let turned = CODE_PATHS.into_iter().filter_map(|name| {
        let value = std::env::var_os(name)?;
        let turned = join_paths(split_paths(&value).map(|it| moved(&it).unwrap_or(it))).ok()?;
        Some((name.into(), Some(turned).filter(|it| *it != value)?.into_string().ok()?))
    });
    turned.collect()
}
