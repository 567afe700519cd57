//! From a lane file and the user's selection to the cells that will be measured.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evidence_analysis::{Cell, LaneResult, Rules, Selection, formula, grid};
use evidence_harness::Typed;
use evidence_harness::spec::{Program, Variant};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::error::Fault;
use crate::lane_file::LaneFile;
use crate::lint::{self, Problem};
use crate::request::Request;
use crate::scrub::Scrubber;
use crate::site::Site;
use crate::subject::worker::{Description, describe};
use crate::supervisor::{can_observe, run_once};
use crate::{Error, Result, Session};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// One lane in one tree, built and ready to measure.
pub struct Plan {
    pub file: LaneFile,
    pub rules: Rules,
    pub selection: Selection,
    /// The values of `{root}` and `{evidence}`.
    pub(crate) root: PathBuf,
    pub(crate) evidence: PathBuf,
    /// On the old side of a comparison, the top of its tree and of today's.
    pub(crate) stands_for: Option<[PathBuf; 2]>,
    pub(crate) typed: Typed,
    /// Each variant's limit for one step.
    pub(crate) timeouts: HashMap<String, Duration>,
    pub(crate) scrubber: Scrubber,
    /// The variants that could not be built or described.
    pub(crate) broken: HashMap<String, Fault>,
}

impl Plan {
    /// Runs the lane's builds, then asks its workers for their axes, gates and tables.
    pub fn new(file: LaneFile, request: &Request, session: &Session) -> Result<Self> {
        Self::unbuilt(file, request, &session.root)?.complete(None, request, session)
    }

    /// One side of a comparison, in the tree at `root`.
    pub(crate) fn for_side(
        file: LaneFile,
        request: &Request,
        root: &Path,
        stands_for: Option<[PathBuf; 2]>,
        session: &Session,
    ) -> Result<Self> {
        let compare = file.spec.compare.clone();
        let mut plan = Self { stands_for, ..Self::unbuilt(file, request, root)? };
        plan.evidence = compare.evidence.map_or(plan.evidence, |own| root.join(own));
        plan.complete(compare.build, request, session)
    }

    fn complete(
        self,
        first_build: Option<Program>,
        request: &Request,
        session: &Session,
    ) -> Result<Self> {
        let mut plan = self;
        plan.build(&first_build, session)?;
        plan.consult_workers(session)?;
        plan.rules.gates.retain(|_, gate| !gate.if_observable || can_observe());
        plan.rules.gates.extend(request.gates.clone());
        plan.first_cells()?;
        Ok(plan)
    }

    /// Today's rules, for judging a saved result. Only workers add any, so only they need a build.
    pub fn rules_of(file: LaneFile, session: &Session) -> Result<Rules> {
        if file.spec.variants.values().all(|variant| variant.worker.is_none()) {
            return Ok(Rules::of(&file.spec));
        }
        let plan = Self::new(file, &Request::default(), session)?;
        plan.broken.into_values().next().map_or(Ok(plan.rules), |fault| Err(fault.into()))
    }

    fn unbuilt(file: LaneFile, request: &Request, root: &Path) -> Result<Self> {
        let selection = request.selection(&file);
        let env = file.spec.env.iter().chain(file.spec.variants.values().flat_map(|it| &it.env));
        let timeout = duration(&file.spec.timeout, DEFAULT_TIMEOUT);
        let timeouts = file.spec.variants.iter();
        Ok(Self {
            timeouts: timeouts
                .map(|(name, it)| (name.clone(), duration(&it.timeout, timeout)))
                .collect(),
            rules: Rules::of(&file.spec),
            typed: Typed {
                axes: selection.axes.keys().cloned().collect(),
                folder: request.folder.clone(),
            },
            scrubber: Scrubber::for_paths(root).with_environment(env),
            root: root.into(),
            evidence: std::env::current_exe()?,
            stands_for: None,
            broken: HashMap::new(),
            selection,
            file,
        })
    }

    /// A result in which no cell has run yet.
    pub(crate) fn blank_result(&self, session: &Session) -> LaneResult {
        LaneResult {
            cells: grid::cells(&self.rules, &self.selection),
            selection: self.selection.clone(),
            rules: self.rules.clone(),
            ..session.blank_result(&self.file.name)
        }
    }

    pub(crate) fn variant(&self, cell: &Cell) -> &Variant {
        &self.file.spec.variants[&cell.variant]
    }

    /// The first selected cell of each variant.
    fn first_cells(&self) -> Result<Vec<Cell>> {
        let cells = grid::cells(&self.rules, &self.selection);
        if cells.is_empty() {
            return Err(Error::BadInput(format!(
                "the selection matches no cell of {}; look at each `where` in its lane file",
                self.file.name
            )));
        }
        Ok(cells.into_iter().unique_by(|cell| cell.variant.clone()).collect())
    }

    fn build(&mut self, first: &Option<Program>, session: &Session) -> Result<()> {
        let spec = &self.file.spec;
        let limit = duration(&spec.build_timeout, Duration::from_secs(1800));
        let mut outcomes: HashMap<_, Option<Fault>> = HashMap::new();
        let mut broken = Vec::new();
        for cell in self.first_cells()? {
            let variant = self.variant(&cell);
            let builds = [(first, None), (&spec.build, None), (&variant.build, Some(variant))];
            for (program, owner) in builds {
                let Some(program) = program else { continue };
                let job = self.build_job(program, owner, session)?;
                let outcome =
                    outcomes.entry((job.words.clone(), job.env.clone())).or_insert_with(|| {
                        session.progress(&format!("{}: building", self.file.name), 0, 0);
                        run_once(&job, limit).err().map(|fault| fault.of("the build"))
                    });
                if let Some(fault) = outcome {
                    broken.push((cell.variant.clone(), fault.clone()));
                    break;
                }
            }
        }
        broken.into_iter().try_for_each(|(variant, fault)| self.mark_broken(variant, fault))
    }

    fn consult_workers(&mut self, session: &Session) -> Result<()> {
        let mut answers = HashMap::new();
        for cell in self.first_cells()? {
            let variant = self.variant(&cell);
            if variant.worker.is_none() || self.broken.contains_key(&cell.variant) {
                continue;
            }
            let identity = format!("{:?}", (&variant.worker, &variant.env, variant.shell));
            let outcome = answers.entry(identity).or_insert_with(|| {
                let site = Site::empty(self, session)?;
                let axes = grid::selected_axes(&self.rules, &self.selection);
                describe(&site.place(self, &cell, session)?, axes)
            });
            match outcome.clone() {
                Ok(description) => self.merge(description)?,
                Err(fault) => self.mark_broken(cell.variant, fault)?,
            }
        }
        Ok(())
    }

    fn merge(&mut self, Description { axes, gates, tables }: Description) -> Result<()> {
        let file = &self.file;
        let refuse =
            |it: Problem| Error::BadInput(format!("the worker of {}: {}", file.name, it.message));
        let current = grid::selected_axes(&self.rules, &self.selection);
        let changed = axes
            .into_iter()
            .filter(|(axis, values)| current.get(axis).is_some_and(|it| it != values));
        for (axis, values) in changed {
            // `[check]` was written for the lane's own values, so it stays only if it leaves some.
            if !values.iter().any(|value| self.selection.filter.allows(&axis, value)) {
                self.selection.filter.0.shift_remove(&axis);
            }
            self.selection.axes.insert(axis, values);
        }
        let axes = grid::selected_axes(&self.rules, &self.selection);
        lint::axes(&axes, file.spec.variants.len()).map_err(refuse)?;
        gates.values().try_for_each(|gate| lint::gate(gate, &file.spec)).map_err(refuse)?;
        merge_named(file, "gates", &file.spec.gates, &mut self.rules.gates, gates)?;
        merge_named(file, "tables", &file.spec.tables, &mut self.rules.tables, tables)
    }

    fn mark_broken(&mut self, variant: String, fault: Fault) -> Result<()> {
        if matches!(fault, Fault::BadInput(_) | Fault::Interrupted) {
            return Err(fault.into());
        }
        self.broken.insert(variant, fault);
        Ok(())
    }
}

/// Several variants may run one worker, so only a clash, or a repeat of the file, is an error.
fn merge_named<T: PartialEq>(
    file: &LaneFile,
    section: &str,
    in_file: &IndexMap<String, T>,
    merged: &mut IndexMap<String, T>,
    from_worker: IndexMap<String, T>,
) -> Result<()> {
    for (name, item) in from_worker {
        if in_file.contains_key(&name) || merged.get(&name).is_some_and(|earlier| *earlier != item)
        {
            let message =
                format!("a worker also has `{name}` among its {section}; rename one of them");
            return Err(file.blame(&Problem::at(&[section, &name], message)));
        }
        merged.insert(name, item);
    }
    Ok(())
}

/// A length of time from a lane file, which has been checked.
pub(crate) fn duration(text: &Option<String>, default: Duration) -> Duration {
    text.as_deref().and_then(|text| formula::duration(text).ok()).unwrap_or(default)
}
