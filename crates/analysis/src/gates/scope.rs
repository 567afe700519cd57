//! What every gate of one lane reads.

use std::cell::{LazyCell, OnceCell};

use evidence_model::metric::{Metric, catalogue};
use evidence_model::{Cell, Finding, Record, Rules, Selection, grid, words};

pub(super) struct Scope<'a> {
    pub record: &'a Record,
    pub rules: &'a Rules,
    /// The cells that the lane has when nothing is selected. Few gates need them.
    pub declared_cells: LazyCell<Vec<Cell>, Box<dyn FnOnce() -> Vec<Cell> + 'a>>,
    among: OnceCell<usize>,
}

impl<'a> Scope<'a> {
    pub fn new(record: &'a Record, rules: &'a Rules) -> Self {
        let declared = Box::new(|| grid::cells(rules, &Selection::default()));
        Self { record, rules, declared_cells: LazyCell::new(declared), among: OnceCell::new() }
    }

    /// How many intervals share the chance that a gate fails wrongly: one for each cell that a gate
    /// on times judges, or for each series where it judges a slope.
    pub fn among(&self) -> usize {
        *self.among.get_or_init(|| {
            let Record { cells, metrics, .. } = self.record;
            let sampled =
                self.rules.gates.values().filter(|gate| metrics.get(&gate.metric).is_sampled());
            let intervals = sampled.map(|gate| match &gate.slope_over {
                Some(axis) => grid::series(cells, axis, &gate.filter).len(),
                None => {
                    cells.iter().filter(|it| gate.filter.matches(&it.variant, &it.params)).count()
                }
            });
            intervals.sum()
        })
    }

    /// The finding for a counter that cannot be judged in this cell. None for any other metric.
    pub fn unusable_counter(&self, cell: &Cell, metric: Metric) -> Option<Finding> {
        let name = metric.name;
        let message = match (cell.counter_details.get(name), cell.absent_counters.get(name)) {
            _ if !metric.is_counter() => return None,
            (Some(detail), _) => {
                return Some(unstable(cell, name, self.rules.instability(metric, detail)?));
            }
            _ if cell.counters.contains_key(name) => return None,
            (_, Some(reason)) => format!("`{name}` is absent: {reason}"),
            _ if name == catalogue::INSTRUCTIONS => {
                "its instructions were not counted; run the lane again".into()
            }
            _ => {
                let reported = words::nearest(name, cell.counters.keys().map(String::as_str));
                let built_in = words::likely_misspelling_of(name, catalogue::names());
                match built_in.or(reported) {
                    Some(near) => format!("`{name}` was never reported; did you mean `{near}`?"),
                    None => {
                        format!(
                            "`{name}` was never reported; record it, with 0 if nothing happened"
                        )
                    }
                }
            }
        };
        Some(Finding::error(cell.name(), message))
    }
}

pub(crate) fn unstable(cell: &Cell, counter: &str, values: [u64; 2]) -> Finding {
    let [first, second] = values.map(words::count);
    let remedy = match Metric::from_catalogue(counter).is_nearly_exact() {
        true => "remove the randomness, polling or racing threads, or raise its [tolerance]",
        false => "remove the randomness, or gate a narrower counter",
    };
    let message = format!(
        "`{counter}` is unstable: {first} in one repeat and {second} in the next; {remedy}"
    );
    Finding::error(cell.name(), message)
}
