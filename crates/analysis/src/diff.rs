//! One lane before and after a change: answers and counters exactly, times with an interval.

use evidence_harness::Params;
use serde::Serialize;

use crate::changes::{CounterChange, counter_changes, tracked};
use crate::gates::unstable_answer;
use crate::{
    Cell, LaneResult, Provenance, Ratio, Status, Timing, Verdict, comparison, grid, words,
};

/// The default for saved results. The machine drifts between them, which no interval can see.
pub const UNPAIRED_MARGIN: f64 = 0.10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Times {
    /// The two sides took turns in the same rounds.
    Paired,
    Unpaired,
    /// The results come from different hosts.
    NotComparable,
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub paired: bool,
    pub margin: f64,
    pub strict: bool,
    pub allow_answer_change: bool,
    /// How many comparisons the command makes in all, for the correction.
    pub among: usize,
}

#[derive(Debug, Serialize)]
pub struct LaneDiff {
    pub schema: &'static str,
    pub lane: String,
    pub status: Status,
    pub times: Times,
    pub margin: f64,
    pub old: Provenance,
    pub new: Provenance,
    /// Worst first.
    pub comparisons: Vec<CellDiff>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Error,
    Regressed,
    Inconclusive,
    Improved,
    Changed,
    Added,
    Removed,
    Unchanged,
}

#[derive(Debug, Serialize)]
pub struct CellDiff {
    pub variant: String,
    pub params: Params,
    pub change: Change,
    /// What is wrong with the cell or its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    pub answer_changed: bool,
    pub counters: Vec<CounterChange>,
    /// Old, then new.
    pub p50_ns: [Option<f64>; 2],
    /// New time over old.
    #[serde(flatten)]
    pub time: Option<Ratio>,
}

impl CellDiff {
    pub fn name(&self) -> String {
        words::cell_name(&self.variant, &self.params)
    }

    fn of(cell: &Cell, change: Change) -> Self {
        let (variant, params) = (cell.variant.clone(), cell.params.clone());
        Self {
            variant,
            params,
            change,
            problem: None,
            answer_changed: false,
            counters: Vec::new(),
            p50_ns: [None; 2],
            time: None,
        }
    }
}

/// The cells that both results have, as indices into each.
pub fn shared_cells(old: &LaneResult, new: &LaneResult) -> Vec<[usize; 2]> {
    let before = grid::index(&old.cells);
    let matched = new.cells.iter().enumerate().filter_map(|(at, cell)| {
        Some([before.get_index_of(&grid::key(&cell.variant, &cell.params))?, at])
    });
    matched.collect()
}

pub fn diff(old: &LaneResult, new: &LaneResult, terms: Terms) -> LaneDiff {
    let times = match terms.paired {
        true => Times::Paired,
        false if old.provenance.host.id == new.provenance.host.id => Times::Unpaired,
        false => Times::NotComparable,
    };
    let (before, after) = (grid::index(&old.cells), grid::index(&new.cells));
    let both = |(key, cell): (&grid::Key, &&Cell)| match before.get(key) {
        Some(earlier) => cell_diff([earlier, cell], new, times, terms),
        None if cell.is_ok() => CellDiff::of(cell, Change::Added),
        None => CellDiff { problem: cell.error.clone(), ..CellDiff::of(cell, Change::Error) },
    };
    let removed = before.iter().filter(|(key, _)| !after.contains_key(*key));
    let mut comparisons: Vec<CellDiff> = after
        .iter()
        .map(both)
        .chain(removed.map(|it| CellDiff::of(it.1, Change::Removed)))
        .collect();
    comparisons.sort_by_key(|cell| cell.change);
    let status = match comparisons.first().map(|worst| worst.change) {
        _ if new.status == Status::Interrupted => Status::Interrupted,
        Some(Change::Error) => Status::Error,
        Some(Change::Regressed) => Status::Fail,
        Some(Change::Inconclusive) if terms.strict => Status::Fail,
        _ => Status::Pass,
    };
    let (lane, margin) = (new.lane.clone(), terms.margin);
    let (old, new) = (old.provenance.clone(), new.provenance.clone());
    LaneDiff { schema: "evidence.comparison/1", lane, status, times, margin, old, new, comparisons }
}

fn cell_diff([old, new]: [&Cell; 2], result: &LaneResult, times: Times, terms: Terms) -> CellDiff {
    let error = |problem| CellDiff { problem: Some(problem), ..CellDiff::of(new, Change::Error) };
    if let Some((side, cell)) =
        [("new", new), ("old", old)].into_iter().find(|(_, cell)| !cell.is_ok())
    {
        return error(format!(
            "on the {side} side, {}",
            cell.error.as_deref().unwrap_or("it was not run")
        ));
    }
    let unstable = unstable_answer(new).or_else(|| unstable_answer(old));
    if let Some(finding) = unstable.as_ref().filter(|_| !terms.allow_answer_change) {
        return error(format!("{}, or pass --allow-answer-change", finding.message));
    }
    let gated =
        result.rules.gates.values().filter(|it| it.filter.matches(&new.variant, &new.params));
    if let Some((name, reason)) =
        gated.filter_map(|gate| new.absent_counters.get_key_value(&gate.metric)).next()
        && !old.counters.contains_key(name)
    {
        return error(format!("`{name}` is absent on both sides: {reason}"));
    }
    let mut counters = counter_changes(&tracked(old, &result.rules), &tracked(new, &result.rules));
    let is_unstable = |name: &String| {
        [old, new]
            .iter()
            .any(|it| it.counter_details.get(name).is_some_and(|it| it.unstable.is_some()))
    };
    if let Some(change) = counters.iter().find(|it| is_unstable(&it.counter) && it.old.is_some()) {
        return error(format!("`{}` has become unstable between repeats", change.counter));
    }
    counters.retain(|change| !is_unstable(&change.counter));
    let answer_changed = unstable.is_none() && old.answer != new.answer;
    let disagreement = new.answer_detail.difference.as_ref().filter(|_| result.rules.same_answer);
    let wrong = new
        .answer_detail
        .wrong
        .clone()
        .or(disagreement.map(|how| format!("the answer differs from the first variant's: {how}")));
    let is_wrong = wrong.is_some() || (answer_changed && !terms.allow_answer_change);
    let timing =
        Timing { margin: terms.margin, sequential: result.timing.is_some_and(|it| it.sequential) };
    let time = match times {
        _ if is_wrong => None,
        Times::Paired => comparison::paired(old, new, timing, terms.among),
        Times::Unpaired => comparison::unpaired(old, new, terms.margin, terms.among),
        Times::NotComparable => None,
    };
    let verdict = time.as_ref().map(|ratio| ratio.verdict);
    let change = match verdict {
        _ if is_wrong || counters.iter().any(CounterChange::is_worse) => Change::Regressed,
        Some(Verdict::Slower) => Change::Regressed,
        Some(Verdict::Inconclusive) => Change::Inconclusive,
        _ if verdict == Some(Verdict::Faster) || counters.iter().any(|it| it.old.is_some()) => {
            Change::Improved
        }
        _ if answer_changed || !counters.is_empty() => Change::Changed,
        _ => Change::Unchanged,
    };
    let how = new.answer_detail.from_old.as_ref().map(|how| format!(": {how}")).unwrap_or_default();
    let problem = wrong.or(answer_changed.then(|| format!("the answer changed{how}")));
    let p50_ns = [old, new]
        .map(|cell| cell.time_ns.as_ref().map(|time| time.p50).filter(|_| time.is_some()));
    CellDiff { problem, answer_changed, counters, p50_ns, time, ..CellDiff::of(new, change) }
}
