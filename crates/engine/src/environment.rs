//! The placeholders and variables that a lane's programs get whatever their cell.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use evidence_harness::spec::{Program, Variant};

use crate::Session;
use crate::error::{Fault, Step};
use crate::plan::Plan;
use crate::session::LOCKED_VARIABLE;
use crate::supervisor::Job;
use crate::template::Names;

/// The variables that say where code is. Any other may name data, which both sides must share.
const CODE_PATHS: [&str; 7] =
    ["PATH", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "LD_LIBRARY_PATH", "PERL5LIB", "RUBYLIB"];

impl Plan {
    pub(crate) fn build_job(
        &self,
        program: &Program,
        owner: Option<&Variant>,
        session: &Session,
    ) -> Step<Job> {
        let names = self.fixed_names(session);
        let shell = self.file.spec.shell || owner.is_some_and(|variant| variant.shell);
        Ok(Job {
            words: names.words(program, shell).map_err(Fault::BadInput)?,
            // A variable that depends on a cell has no value yet.
            env: self.env(owner, &names, session).into_iter().flatten().collect(),
            folder: self.file.start_folder(),
            ..Job::default()
        })
    }

    pub(crate) fn fixed_names(&self, session: &Session) -> Names {
        let paths = [("root", self.root.display()), ("evidence", self.evidence.display())];
        let mut names = Names::from_iter(paths);
        names.set("seed", session.provenance.seed);
        names
    }

    /// What is added to the inherited environment. A later variable replaces an earlier one.
    pub(crate) fn env(
        &self,
        variant: Option<&Variant>,
        names: &Names,
        session: &Session,
    ) -> Vec<Result<(String, String), String>> {
        let moved = self.stands_for.iter().flat_map(|[old, today]| search_paths(old, today));
        let written = self.file.spec.env.iter().chain(variant.into_iter().flat_map(|it| &it.env));
        let written = written.map(|(name, value)| Ok((name.clone(), names.fill(value)?)));
        let locked = (LOCKED_VARIABLE.into(), session.root.to_string_lossy().into_owned());
        moved.map(Ok).chain(written).chain([Ok(locked)]).collect()
    }
}

/// Inherited search paths that lead into today's tree, turned to the `old` one. A folder that the
/// old tree lacks, such as a virtual environment, stays.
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
