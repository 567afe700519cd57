//! The one judge. Nothing passes by absence: what was not measured is an error.

mod answers;
mod bounds;
mod growth;
pub mod rule;
mod values;

use std::cell::LazyCell;
use std::cmp::Reverse;

use evidence_harness::Gate;

use crate::interval::Confidence;
use crate::metric::Metric;
use crate::{Cell, CellStatus, Finding, GateResult, GateStatus, LaneResult, Selection, Status};
use crate::{comparison, grid, slope, summary, warnings, words};
use bounds::Bounds;

pub(crate) use answers::unstable_answer;
pub use values::most_frequent;

/// The gate that holds variants to one answer.
pub const SAME_ANSWER: &str = "same_answer";
/// The gate that holds a lane to its accepted counts.
pub const ACCEPTED_COUNTS: &str = "accepted_counts";
const MAX_FINDINGS: usize = 20;
const LEFT_OUT: &str = "the selection leaves out its cells";

/// Fills in everything that follows from the cells: figures, slopes, ratios, gates and status.
/// `extra` is a gate that was judged elsewhere. With `strict`, an inconclusive gate fails the lane.
pub fn judge(result: &mut LaneResult, extra: Option<GateResult>, strict: bool) {
    summarise(result);
    let answers = answers::judge(result);
    let agreed = answers.as_ref().is_none_or(|gate| gate.status != GateStatus::Fail);
    result.slopes = slope::all(result);
    let timing = result.timing.filter(|_| agreed);
    result.comparisons = timing.map(|it| comparison::all(&result.cells, it)).unwrap_or_default();

    let judge = Judge::new(result);
    let declared = result.rules.gates.iter().map(|(name, gate)| {
        let findings = judge.findings(gate).into_iter().map(|(finding, _)| finding).collect();
        conclude(name, rule::describe(gate), findings)
    });
    let gates = answers.into_iter().chain(declared).chain(extra).collect();
    drop(judge);
    result.gates = gates;
    result.warnings = warnings::of(result);
    result.status = status(result, strict);
}

/// Makes a `check` that judged nothing an error, so that it cannot pass by absence.
pub fn require_a_verdict(result: &mut LaneResult) {
    if result.status == Status::Pass
        && result.gates.iter().all(|it| it.status == GateStatus::Skipped)
    {
        let advice =
            "use `evidence run` for times, or `evidence check --accept` to hold today's counts";
        result.error = Some(format!("nothing was judged; {advice}"));
        result.status = Status::Error;
    }
}

pub fn summarise(result: &mut LaneResult) {
    let confidence =
        result.timing.map_or(Confidence::SINGLE, |timing| Confidence::jointly(1, timing));
    for cell in &mut result.cells {
        cell.time_ns = summary::summarise(cell, confidence);
        cell.peak_rss_bytes = cell.runs.iter().filter_map(|run| run.peak_rss_bytes).max();
    }
}

/// Whether a variant's answer is wrong, which makes timing it pointless.
pub fn answers_differ(result: &LaneResult) -> bool {
    answers::findings(result).iter().any(|finding| finding.status == GateStatus::Fail)
}

/// The cells behind the gates that more rounds could still settle.
pub(crate) fn undecided_cells(result: &LaneResult) -> Vec<usize> {
    let judge = Judge::new(result);
    let timed =
        result.rules.gates.values().filter(|gate| !Metric::named(&gate.metric).is_counter());
    let findings = timed.flat_map(|gate| judge.findings(gate));
    findings.filter(|(it, _)| it.status == GateStatus::Inconclusive).flat_map(|it| it.1).collect()
}

fn status(result: &LaneResult, strict: bool) -> Status {
    let of_gate = |gate: &GateResult| match gate.status {
        GateStatus::Error => Status::Error,
        GateStatus::Fail => Status::Fail,
        GateStatus::Inconclusive if strict => Status::Fail,
        _ => Status::Pass,
    };
    if result.status == Status::Interrupted {
        Status::Interrupted
    } else if result.error.is_some() || !result.cells.iter().all(Cell::is_ok) {
        Status::Error
    } else {
        result.gates.iter().map(of_gate).max().unwrap_or_default()
    }
}

/// A gate's verdict from its findings. It keeps the worst few.
pub(crate) fn conclude(name: &str, rule: String, mut findings: Vec<Finding>) -> GateResult {
    findings.sort_by_key(|finding| Reverse(finding.status));
    let status = findings.first().map_or(GateStatus::Error, |worst| worst.status);
    match status {
        GateStatus::Skipped => findings.truncate(1),
        _ => findings.retain(|finding| finding.status > GateStatus::Pass),
    }
    if findings.len() > MAX_FINDINGS {
        let rest = findings.split_off(MAX_FINDINGS);
        findings.push(Finding::new(rest[0].status, "", format!("and {} more", rest.len())));
    }
    GateResult { name: name.into(), status, rule, findings }
}

/// The finding for a cell that has no measurements.
pub(crate) fn unmeasured(cell: &Cell) -> Option<Finding> {
    let why = match cell.status {
        CellStatus::Ok => return None,
        CellStatus::Error => "it failed",
        CellStatus::Timeout => "it timed out",
        CellStatus::NotRun => "it was not run",
    };
    Some(Finding::new(GateStatus::Error, cell.name(), format!("not measured: {why}")))
}

/// The finding for a counter that cannot be judged in this cell.
pub(crate) fn unusable_counter(cell: &Cell, name: &str) -> Option<Finding> {
    let message = match (cell.counter_details.get(name), cell.absent_counters.get(name)) {
        (Some(detail), _) => {
            let [first, second] = detail.unstable?.map(words::count);
            format!(
                "`{name}` is unstable: {first} in one repeat and {second} in the next; \
                 remove the randomness, or gate a narrower counter"
            )
        }
        _ if cell.counters.contains_key(name) => return None,
        (_, Some(reason)) => format!("`{name}` is absent: {reason}"),
        _ => match words::nearest(name, cell.counters.keys().map(String::as_str)) {
            Some(near) => format!("`{name}` was never reported; did you mean `{near}`?"),
            None => format!("`{name}` was never reported; record it, with 0 if nothing happened"),
        },
    };
    Some(Finding::new(GateStatus::Error, cell.name(), message))
}

/// A finding, with the cells whose further runs could change it.
type Judged = (Finding, Vec<usize>);
type Lazy<'a, T> = LazyCell<T, Box<dyn FnOnce() -> T + 'a>>;

struct Judge<'a> {
    result: &'a LaneResult,
    /// The cells that the lane has with no selection.
    declared: Lazy<'a, Vec<Cell>>,
}

impl<'a> Judge<'a> {
    fn new(result: &'a LaneResult) -> Self {
        let declared = Box::new(|| grid::cells(&result.rules, &Selection::default()));
        Self { result, declared: LazyCell::new(declared) }
    }

    fn findings(&self, gate: &Gate) -> Vec<Judged> {
        let alone = |finding| vec![(finding, Vec::new())];
        let error = |message: String| alone(Finding::new(GateStatus::Error, "", message));
        let matches = |cell: &Cell| gate.filter.matches(&cell.variant, &cell.params);
        let bounds = match Bounds::of(gate) {
            Ok(bounds) => bounds,
            Err(problem) => return error(problem),
        };
        if !self.result.cells.iter().any(matches) {
            return match self.declared.iter().any(matches) {
                true => alone(Finding::skipped(LEFT_OUT)),
                false => error("its `where` matches no cell of the lane; correct it".into()),
            };
        }
        let metric = Metric::named(&gate.metric);
        if !metric.is_counter() && self.result.timing.is_none() {
            return alone(Finding::skipped(match answers_differ(self.result) {
                true => "nothing was timed, because the answers differ",
                false => "it needs times, which `evidence run` measures",
            }));
        }
        match (&gate.slope_over, metric) {
            (Some(axis), _) => growth::judge(self, gate, axis, &bounds),
            (None, Metric::Ratio) => values::judge_ratios(self.result, gate, &bounds),
            (None, _) => {
                let cells = self.result.cells.iter().filter(|cell| matches(cell));
                cells.map(|cell| (values::judge(cell, &gate.metric, &bounds), Vec::new())).collect()
            }
        }
    }
}
