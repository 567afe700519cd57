//! One lane in one tree, built and ready to measure.

use std::collections::HashMap;
use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use evidence_harness::Typed;
use evidence_model::lane::{Lane, Placeholders, ROOT, Variables, Variant};
use evidence_model::{Cell, Record, Rules, Selection, grid};
use evidence_process::Fault;

use crate::scrub::Scrubber;
use crate::session::{LOCKED_VARIABLE, Session};

/// The variables that say where code is. Any other may name data, which both sides must share.
const CODE_PATHS: [&str; 7] =
    ["PATH", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "LD_LIBRARY_PATH", "PERL5LIB", "RUBYLIB"];

pub struct Plan {
    pub lane: Lane,
    /// The lane's own rules, with those that its workers and the command line add.
    pub rules: Rules,
    pub selection: Selection,
    /// The value of `{root}`.
    pub(crate) root: PathBuf,
    /// The value of `{evidence}`.
    pub(crate) evidence: PathBuf,
    /// On the old side of a comparison, the top of its tree and the top of the working tree.
    pub(crate) stands_for: Option<[PathBuf; 2]>,
    pub(crate) typed: Typed,
    pub(crate) scrubber: Scrubber,
    /// The variants that could not be built or described.
    pub(crate) broken: HashMap<String, Fault>,
}

impl Plan {
    /// The selected cells, none of them measured yet.
    pub fn cells(&self) -> Vec<Cell> {
        grid::cells(&self.rules, &self.selection)
    }

    pub(crate) fn blank_record(&self, session: &Session) -> Record {
        let selection = self.selection.clone();
        Record { cells: self.cells(), selection, ..session.blank_record(&self.lane.name) }
    }

    pub(crate) fn variant(&self, cell: &Cell) -> &Variant {
        &self.lane.variants[&cell.variant]
    }

    /// The placeholders that are the same for every cell.
    pub(crate) fn placeholders(&self, session: &Session) -> Placeholders {
        let paths = [(ROOT, self.root.display()), ("evidence", self.evidence.display())];
        let mut values = Placeholders::from_iter(paths);
        values.set("seed", session.provenance.seed);
        values
    }

    /// What is added to the inherited environment. A later variable replaces an earlier one. A
    /// variable is left out if a placeholder in it has no value yet, as during a build.
    pub(crate) fn environment(
        &self,
        written: &Variables,
        values: &Placeholders,
        session: &Session,
    ) -> Vec<(String, String)> {
        let moved = self.stands_for.iter().flat_map(|[old, today]| search_paths(old, today));
        let written = written
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), value.fill(values).ok()?)));
        let locked = (LOCKED_VARIABLE.into(), session.root.to_string_lossy().into_owned());
        moved.chain(written).chain([locked]).collect()
    }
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
