//! Small results for the tests of changes between two measurements, and the edits that they make.

use evidence_model::*;

use crate::script::{add_round, counted, lane, selected, summarise};

const ONE_CELL: &str = "variants.a.command = 'x'";

/// A counted lane with the default seed. Every cell has one answer, and `ops` at 10.
pub fn measured(file: &str) -> LaneResult {
    filled(lane(file))
}

/// The same with `--variant`, and with `--set n=...` where `sizes` has any.
pub fn narrowed(file: &str, variants: &[&str], sizes: &[i64]) -> LaneResult {
    let mut selection = Selection::default();
    selection.variants.extend(variants.iter().map(|name| name.to_string()));
    if !sizes.is_empty() {
        let sizes = sizes.iter().map(|size| evidence_harness::Value::Int(*size));
        selection.axes.insert("n".into(), sizes.collect());
    }
    filled(selected(file, selection))
}

fn filled(result: LaneResult) -> LaneResult {
    counted(result.edit(|it| it.record.lane = "demo".into()), |_| vec![10]).seed(DEFAULT_SEED)
}

/// Edits that chain. Those of a cell apply to the result's first, unless `at` chooses another.
pub trait Edits: Sized {
    fn edit(self, change: impl FnOnce(&mut LaneResult)) -> Self;

    fn cell(self, change: impl FnOnce(&mut Cell)) -> Self {
        self.edit(|result| change(&mut result.record.cells[0]))
    }

    fn seed(self, seed: u64) -> Self {
        self.edit(|result| result.record.provenance.seed = seed)
    }

    fn host(self, id: &str) -> Self {
        self.edit(|result| result.record.provenance.host.id = id.into())
    }

    fn interrupted(self) -> Self {
        self.edit(|result| result.record.was_interrupted = true)
    }

    /// Applies `edits` to the cell at `index`.
    fn at(self, index: usize, edits: impl FnOnce(Self) -> Self) -> Self {
        edits(self.edit(|it| it.record.cells.swap(0, index)))
            .edit(|it| it.record.cells.swap(0, index))
    }

    fn count(self, name: &str, per_input: &[u64]) -> Self {
        self.cell(|cell| {
            cell.counters.insert(name.into(), *per_input.iter().max().unwrap());
            let detail = CounterDetail { per_input: per_input.into(), ..Default::default() };
            cell.counter_details.insert(name.into(), detail);
        })
    }

    fn detail(self, name: &str, change: impl FnOnce(&mut CounterDetail)) -> Self {
        self.cell(|cell| change(cell.counter_details.get_mut(name).unwrap()))
    }

    fn labels(self, name: &str, labels: &[(&str, u64)]) -> Self {
        let labels = labels.iter().map(|(label, count)| (label.to_string(), *count));
        self.detail(name, |detail| detail.labels = Labels::most_frequent_of(labels.collect()))
    }

    fn observed(self, name: &str) -> Self {
        self.detail(name, |detail| detail.source = Source::Observed)
    }

    fn unstable(self, name: &str) -> Self {
        self.detail(name, |detail| detail.unstable = Some([10, 11]))
    }

    /// The worker does not report the counter.
    fn without(self, name: &str) -> Self {
        self.cell(|cell| {
            cell.counters.remove(name);
            cell.counter_details.remove(name);
        })
    }

    /// The counter could not be seen.
    fn absent(self, name: &str) -> Self {
        self.without(name)
            .cell(|cell| drop(cell.absent_counters.insert(name.into(), "no tracing".into())))
    }

    fn other_answer(self) -> Self {
        self.cell(|cell| cell.answer.hash = Some("1".repeat(64)))
    }

    fn answer_detail(self, change: impl FnOnce(&mut AnswerDetail)) -> Self {
        self.cell(|cell| change(&mut cell.answer_detail))
    }

    fn unstable_answer(self) -> Self {
        self.answer_detail(|detail| detail.unstable = Some("byte 1".into()))
    }

    fn crashed(self) -> Self {
        self.cell(|cell| (cell.status, cell.error) = (CellStatus::Error, Some("it crashed".into())))
    }

    fn not_run(self) -> Self {
        self.cell(|cell| cell.status = CellStatus::NotRun)
    }

    /// One run of one sample for each of `times_ns`.
    fn runs(self, times_ns: &[f64]) -> Self {
        self.cell(|cell| {
            times_ns.iter().enumerate().for_each(|(round, ns)| add_round(cell, round, vec![*ns]))
        })
        .edit(|result| {
            result.record.timing = Some(crate::script::FIXED);
            summarise(result);
        })
    }

    /// The rounds went on until the verdicts settled.
    fn sequential(self) -> Self {
        self.edit(|result| result.record.timing.as_mut().unwrap().sequential = true)
    }
}

impl Edits for LaneResult {
    fn edit(mut self, change: impl FnOnce(&mut LaneResult)) -> Self {
        change(&mut self);
        self
    }
}

/// The usual lane: the one cell `a`.
pub fn base() -> LaneResult {
    measured(ONE_CELL)
}

/// The same with more in its lane file.
pub fn base_with(rules: &str) -> LaneResult {
    measured(&format!("{ONE_CELL}\n{rules}"))
}
