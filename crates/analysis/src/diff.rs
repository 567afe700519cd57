//! One lane before and after a change: answers and counters exactly, times with an interval.

use evidence_model::{
    Cell, CellDiff, Change, CounterChange, Format, LaneDiff, Ratio, Record, Rules, Status, Times,
    Timing, Verdict, grid,
};

use crate::changes::{counter_changes, tracked_counters};
use crate::comparison;
use crate::gates::unstable_answer;

/// The default for saved results. The machine drifts between them, which no interval can see.
pub const UNPAIRED_MARGIN: f64 = 0.10;

#[derive(Clone, Copy)]
pub struct Terms {
    pub paired: bool,
    pub margin: f64,
    pub strict: bool,
    pub allow_answer_change: bool,
    /// How many comparisons the command makes in all. They share its chance of a false alarm.
    pub among: usize,
}

/// Both records are judged by `rules`, which are those of the new side.
pub fn diff(old: &Record, new: &Record, rules: &Rules, terms: Terms) -> LaneDiff {
    let times = match terms.paired {
        true => Times::Paired,
        false if old.provenance.host.id == new.provenance.host.id => Times::Unpaired,
        false => Times::NotComparable,
    };
    let differ = Differ { records: [old, new], rules, terms, times };
    let (before, after) = (grid::index(&old.cells), grid::index(&new.cells));
    let present = after.iter().map(|(key, cell)| match before.get(key) {
        Some(earlier) => {
            differ.cell([earlier, cell]).unwrap_or_else(|why| in_error(cell, Some(why)))
        }
        None if cell.is_ok() => CellDiff::of(cell, Change::Added),
        None => in_error(cell, cell.error.clone()),
    });
    let removed = before.iter().filter(|(key, _)| !after.contains_key(*key));
    let mut comparisons: Vec<CellDiff> =
        present.chain(removed.map(|(_, cell)| CellDiff::of(cell, Change::Removed))).collect();
    comparisons.sort_by_key(|cell| cell.change);
    let status = match comparisons.first().map(|worst| worst.change) {
        _ if new.was_interrupted => Status::Interrupted,
        Some(Change::Error) => Status::Error,
        Some(Change::Regressed) => Status::Fail,
        Some(Change::Inconclusive) if terms.strict => Status::Fail,
        _ => Status::Pass,
    };
    LaneDiff {
        schema: Format::COMPARISON.to_string(),
        lane: new.lane.clone(),
        status,
        times,
        margin: terms.margin,
        old: old.provenance.clone(),
        new: new.provenance.clone(),
        comparisons,
        sides: None,
    }
}

fn in_error(cell: &Cell, problem: Option<String>) -> CellDiff {
    CellDiff { problem, ..CellDiff::of(cell, Change::Error) }
}

/// Every pair in here is old, then new. An `Err` says why two cells cannot be compared.
struct Differ<'a> {
    records: [&'a Record; 2],
    rules: &'a Rules,
    terms: Terms,
    times: Times,
}

impl Differ<'_> {
    fn cell(&self, cells @ [old, new]: [&Cell; 2]) -> Result<CellDiff, String> {
        for (side, cell) in [("new", new), ("old", old)] {
            if !cell.is_ok() {
                let why = cell.error.as_deref().unwrap_or("it was not run");
                return Err(format!("on the {side} side, {why}"));
            }
        }
        let answer_changed = self.answer_changed(cells)?;
        let counters = self.counters(cells)?;
        let disagreement = new.answer_detail.difference.as_ref().filter(|_| self.rules.same_answer);
        let disagreement =
            disagreement.map(|how| format!("the answer differs from the first variant's: {how}"));
        let wrong = new.answer_detail.wrong.clone().or(disagreement);
        let is_wrong = wrong.is_some() || (answer_changed && !self.terms.allow_answer_change);
        let time = self.time(cells).filter(|_| !is_wrong);
        let change = match time.as_ref().map(|ratio| ratio.verdict) {
            _ if is_wrong || counters.iter().any(CounterChange::is_worse) => Change::Regressed,
            Some(Verdict::Slower) => Change::Regressed,
            Some(Verdict::Inconclusive) => Change::Inconclusive,
            Some(Verdict::Faster) => Change::Improved,
            _ if counters.iter().any(|change| change.old.is_some()) => Change::Improved,
            _ if answer_changed || !counters.is_empty() => Change::Changed,
            _ => Change::Unchanged,
        };
        let problem = wrong.or_else(|| answer_changed.then(|| describe_changed_answer(cells)));
        let p50_ns = cells.map(|cell| time.as_ref().and(cell.time_ns.as_ref()).map(|it| it.p50));
        Ok(CellDiff {
            problem,
            answer_changed,
            counters,
            p50_ns,
            time,
            ..CellDiff::of(new, change)
        })
    }

    fn answer_changed(&self, [old, new]: [&Cell; 2]) -> Result<bool, String> {
        if !self.rules.has_answer(&new.variant) || !old.answer.exists() {
            return Ok(false);
        }
        match unstable_answer(new).or_else(|| unstable_answer(old)) {
            Some(_) if self.terms.allow_answer_change => Ok(false),
            Some(finding) => Err(format!("{}, or pass --allow-answer-change", finding.message)),
            None => Ok(!old.answer.matches(&new.answer)),
        }
    }

    fn counters(&self, cells @ [old, new]: [&Cell; 2]) -> Result<Vec<CounterChange>, String> {
        let Self { records, rules, .. } = self;
        for gate in rules.gates.values().filter(|it| it.filter.matches(&new.variant, &new.params)) {
            if let Some(reason) = new.absent_counters.get(&gate.metric)
                && !old.counters.contains_key(&gate.metric)
            {
                return Err(format!("`{}` is absent on both sides: {reason}", gate.metric));
            }
        }
        let metrics = &records[1].metrics;
        let [before, after] =
            [0, 1].map(|side| tracked_counters(cells[side], records[side], rules));
        let mut changes = counter_changes(&before, &after, metrics, rules);
        let is_unstable = |name: &str| {
            let mut details = cells.iter().filter_map(|cell| cell.counter_details.get(name));
            details.any(|detail| rules.instability(metrics.get(name), detail).is_some())
        };
        if let Some(change) = changes.iter().find(|it| is_unstable(&it.counter) && it.old.is_some())
        {
            return Err(format!("`{}` has become unstable between repeats", change.counter));
        }
        changes.retain(|change| !is_unstable(&change.counter));
        Ok(changes)
    }

    fn time(&self, [old, new]: [&Cell; 2]) -> Option<Ratio> {
        let Terms { margin, among, .. } = self.terms;
        let sequential = self.records[1].timing.is_some_and(|timing| timing.sequential);
        match self.times {
            Times::Paired => comparison::paired(old, new, Timing { margin, sequential }, among),
            Times::Unpaired => comparison::unpaired(old, new, margin, among),
            Times::NotComparable => None,
        }
    }
}

fn describe_changed_answer([old, new]: [&Cell; 2]) -> String {
    let how =
        new.answer_detail.from_old.clone().or_else(|| new.answer.difference_in_length(&old.answer));
    format!("the answer changed{}", how.map(|how| format!(": {how}")).unwrap_or_default())
}
