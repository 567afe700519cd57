//! One lane in one tree, built and ready to measure.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use evidence_harness::Typed;
use evidence_model::lane::{Lane, Placeholders, ROOT, Variables, Variant};
use evidence_model::{Accepted, Cell, Record, Rules, Selection, grid};
use evidence_process::Fault;

use crate::filter_paths::RealPaths;
use crate::scrub::Scrubber;
use crate::session::{LOCKED_VARIABLE, Session};
use crate::side::{self, Side};

pub struct Plan {
    pub lane: Lane,
    /// The lane's own rules, with those that its workers and the command line add.
    pub rules: Rules,
    pub selection: Selection,
    /// The counts that the lane will be held to, so that a change in them can be explained.
    pub accepted: Option<Accepted>,
    /// The value of `{root}`.
    pub(crate) root: PathBuf,
    /// The value of `{evidence}`.
    pub(crate) evidence: PathBuf,
    /// On the old side of a comparison, the top of its tree and the top of the working tree.
    pub(crate) stands_for: Option<[PathBuf; 2]>,
    /// None outside a comparison.
    pub(crate) side: Option<Side>,
    pub(crate) typed: Typed,
    pub(crate) scrubber: Scrubber,
    /// The variants that could not be built or described.
    pub(crate) broken: HashMap<String, Fault>,
    /// The variants whose workers have asked for the SQLite hooks.
    pub(crate) with_hooks: HashSet<String>,
    /// Filled while the cells are counted.
    pub(crate) real_paths: RealPaths,
}

impl Plan {
    /// The selected cells, none of them measured yet.
    pub fn cells(&self) -> Vec<Cell> {
        grid::cells(&self.rules, &self.selection)
    }

    /// Gives the old side of a comparison the gates and tables of the new one, since they decide
    /// what is observed. Those that a worker declares are known only once it has been built.
    pub fn measure_like(&mut self, new: &Self) {
        self.rules.gates = new.rules.gates.clone();
        self.rules.instructions = new.rules.instructions;
        self.rules.tables = new.rules.tables.clone();
    }

    pub(crate) fn blank_record(&self, session: &Session) -> Record {
        let selection = self.selection.clone();
        Record { cells: self.cells(), selection, ..session.blank_record(&self.lane.name) }
    }

    /// The top of the tree of files that is measured, in its canonical form.
    pub(crate) fn top(&self) -> PathBuf {
        let top = self.stands_for.as_ref().map_or(side::top_above(&self.root), |[own, _]| own);
        top.canonicalize().unwrap_or(top.into())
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
        let written = written
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), value.fill(values).ok()?)));
        let mut variables = match &self.side {
            Some(side) => side.environment(written.collect()),
            None => written.collect(),
        };
        variables.push((LOCKED_VARIABLE.into(), session.root.to_string_lossy().into_owned()));
        variables
    }
}
