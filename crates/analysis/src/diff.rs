//! One lane before and after a change: answers and counters exactly, times with an interval.

use evidence_model::metric::{LabelKind, Metric};
use evidence_model::{
    Cell, CellDiff, Change, CounterChange, Format, GateResult, GateStatus, LaneDiff, Message,
    Ratio, Record, Rules, Selection, Status, Times, Timing, Verdict, grid,
};

use crate::changes::{counter_change, counter_changes, growth_beyond_doubt, portable_counters};
use crate::gates::{self, unstable_answer};
use crate::warnings::SLOW_FIRST_CALL;
use crate::{blame, comparison, memory};

/// The default for saved results. The machine drifts between them, which no interval can see.
pub const UNPAIRED_MARGIN: f64 = 0.10;

/// The slowdown that a comparison must rule out before it is called a pass.
pub const DEFAULT_RULE_OUT: f64 = 0.10;

#[derive(Clone, Copy)]
pub struct Terms {
    pub paired: bool,
    /// No times were asked for.
    pub counts_only: bool,
    pub margin: f64,
    /// A cell is inconclusive while a slowdown by this share remains possible.
    pub rule_out: f64,
    pub strict: bool,
    pub allowed: Allowed,
    /// How many comparisons the command makes in all. They share its chance of a false alarm.
    pub among: usize,
}

/// The changes that the user has said are deliberate.
#[derive(Clone, Copy, Default)]
pub struct Allowed {
    pub answer_change: bool,
    pub new_counters: bool,
    pub removed_cells: bool,
}

/// Both records are judged by `rules`, which are those of the new side. `unmeasured` are cells that
/// the old lane had and that were not measured, because only today's sizes were.
pub fn diff(
    old: &Record,
    new: &Record,
    rules: &Rules,
    unmeasured: &[Cell],
    terms: Terms,
) -> LaneDiff {
    let times = match terms.paired {
        true if terms.counts_only => Times::NotTaken,
        true => Times::Paired,
        false if old.provenance.host.id == new.provenance.host.id => Times::Unpaired,
        false => Times::NotComparable,
    };
    let differ = Differ { records: [old, new], rules, terms, times };
    let (mut before, after) = (grid::index(&old.cells), grid::index(&new.cells));
    let mut comparisons: Vec<CellDiff> = Vec::new();
    for (key, cell) in &after {
        comparisons.push(match before.get(key) {
            Some(earlier) => {
                differ.cell([earlier, cell]).unwrap_or_else(|why| in_error(cell, Some(why)))
            }
            None if cell.is_ok() => CellDiff::of(cell, Change::Added),
            None => in_error(cell, cell.error.clone()),
        });
    }
    before.extend(grid::index(unmeasured));
    before.retain(|key, _| !after.contains_key(key));
    comparisons.extend(removed(before.into_values().collect(), rules, terms.allowed));
    let of_cell = |cell: &CellDiff| match cell.change {
        Change::Error => Status::Error,
        Change::Regressed => Status::Fail,
        Change::Removed if cell.problem.is_some() => Status::Fail,
        Change::Inconclusive if terms.strict => Status::Fail,
        _ => Status::Pass,
    };
    comparisons.sort_by_key(|cell| (std::cmp::Reverse(of_cell(cell)), cell.change));
    let gates = unpassed_gates(new, rules);
    let worst =
        comparisons.iter().map(of_cell).chain([gates::worst_status(&gates, terms.strict)]).max();
    let status = if new.was_interrupted { Status::Interrupted } else { worst.unwrap_or_default() };
    let is_open =
        !gates.is_empty() || comparisons.iter().any(|cell| cell.change == Change::Inconclusive);
    LaneDiff {
        schema: Format::COMPARISON.to_string(),
        lane: new.lane.clone(),
        status,
        inconclusive: is_open && status == Status::Pass,
        rule_out: Some(terms.rule_out),
        times,
        margin: terms.margin,
        old: old.provenance.clone(),
        new: new.provenance.clone(),
        comparisons,
        gates,
        sides: None,
    }
}

/// The comparison of a lane that only the old side has. The records hold no cells.
pub fn removed_lane(old: &Record, new: &Record, terms: Terms) -> LaneDiff {
    let whole_lane = [Cell::new("(every cell)", Default::default())];
    diff(old, new, &Rules::default(), &whole_lane, terms)
}

/// A cell that is gone may have been the one that got worse, so it has a problem unless its removal
/// is allowed or only the selection left it out.
fn removed(cells: Vec<&Cell>, rules: &Rules, allowed: Allowed) -> Vec<CellDiff> {
    let declared =
        if cells.is_empty() { Vec::new() } else { grid::cells(rules, &Selection::default()) };
    let declared = grid::index(&declared);
    let verdicts = cells.into_iter().map(|cell| {
        let is_fine =
            allowed.removed_cells || declared.contains_key(&grid::key(&cell.variant, &cell.params));
        let problem =
            "the lane no longer has this cell; if that is deliberate, pass --allow-removed";
        CellDiff {
            problem: (!is_fine).then(|| problem.into()),
            ..CellDiff::of(cell, Change::Removed)
        }
    });
    verdicts.collect()
}

fn unpassed_gates(new: &Record, rules: &Rules) -> Vec<GateResult> {
    // A cell that failed is an error by itself, and each gate on it would only say so again.
    let is_whole = new.cells.iter().all(Cell::is_ok);
    let mut gates = gates::own(new, rules);
    gates.retain(|gate| {
        gate.status > GateStatus::Pass && (is_whole || gate.status != GateStatus::Error)
    });
    gates
}

fn in_error(cell: &Cell, problem: Option<Message>) -> CellDiff {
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
    fn cell(&self, cells @ [old, new]: [&Cell; 2]) -> Result<CellDiff, Message> {
        for (side, cell) in [("new", new), ("old", old)] {
            if !cell.is_ok() {
                let why = cell.error.clone().unwrap_or("it was not run".into());
                return Err(why.map(|why| format!("on the {side} side, {why}")));
            }
        }
        let allowed = self.terms.allowed;
        let answer_changed = self.answer_changed(cells)?;
        let counters = self.counters(cells)?;
        let peak_bytes =
            memory::change(cells, self.rules).filter(|_| self.times != Times::NotComparable);
        let wrong = self.wrong_answer(new);
        let is_wrong = wrong.is_some() || (answer_changed && !allowed.answer_change);
        let time = self.time(cells).filter(|_| !is_wrong);
        let mut worse = counters.iter().filter(|change| change.is_worse());
        let appeared = !allowed.new_counters && worse.clone().any(|change| change.old.is_none());
        let grew = worse.any(|change| change.old.is_some())
            || peak_bytes.is_some_and(|[old, new]| new > old);
        let saw_nothing =
            self.times == Times::NotTaken && self.records[1].tracked(new, self.rules).count() == 0;
        let change = match time.as_ref().map(|ratio| ratio.verdict) {
            _ if is_wrong || appeared || grew => Change::Regressed,
            Some(Verdict::Slower) => Change::Regressed,
            _ if time.as_ref().is_some_and(|it| it.leaves_room_for(self.terms.rule_out)) => {
                Change::Inconclusive
            }
            Some(Verdict::Faster) => Change::Improved,
            _ if peak_bytes.is_some() || counters.iter().any(|it| it.old.is_some()) => {
                Change::Improved
            }
            _ if answer_changed || !counters.is_empty() => Change::Changed,
            _ if saw_nothing => Change::Inconclusive,
            Some(Verdict::Inconclusive) => Change::Similar,
            _ => Change::Unchanged,
        };
        let new_counter =
            "a counter appeared; if it only measures what was there, pass --allow-new-counters";
        let problem = wrong
            .or_else(|| answer_changed.then(|| describe_changed_answer(cells)))
            .or_else(|| appeared.then(|| new_counter.into()))
            .or_else(|| describe_slow_first_call(time.as_ref()?));
        let p50_ns = cells.map(|cell| time.as_ref().and(cell.time_ns.as_ref()).map(|it| it.p50));
        let is_slower = time.as_ref().is_some_and(|it| it.verdict == Verdict::Slower);
        let is_explained = counters.iter().any(|it| self.is_profiled(it) && !it.labels.is_empty());
        Ok(CellDiff {
            slower_in: if is_slower && !is_explained { blame::slower(cells) } else { Vec::new() },
            problem,
            answer_changed,
            counters,
            peak_bytes,
            p50_ns,
            time,
            ..CellDiff::of(new, change)
        })
    }

    fn wrong_answer(&self, new: &Cell) -> Option<Message> {
        let disagreement = new.answer_detail.difference.as_ref().filter(|_| self.rules.same_answer);
        let describe = |how: &str| format!("the answer differs from the first variant's: {how}");
        new.answer_detail.wrong.clone().or(disagreement.map(|how| how.map(describe)))
    }

    fn answer_changed(&self, [old, new]: [&Cell; 2]) -> Result<bool, Message> {
        if !self.rules.has_answer(&new.variant) || !old.answer.exists() {
            return Ok(false);
        }
        match unstable_answer(new).or_else(|| unstable_answer(old)) {
            Some(_) if self.terms.allowed.answer_change => Ok(false),
            Some(finding) => {
                Err(finding.message.map(|it| format!("{it}, or pass --allow-answer-change")))
            }
            None => Ok(!old.answer.matches(&new.answer)),
        }
    }

    fn counters(&self, cells @ [old, new]: [&Cell; 2]) -> Result<Vec<CounterChange>, Message> {
        let Self { records, rules, .. } = self;
        for gate in rules.gates.values().filter(|it| it.filter.matches(&new.variant, &new.params)) {
            if let Some(reason) = new.absent_counters.get(&gate.metric)
                && !old.counters.contains_key(&gate.metric)
            {
                return Err(format!("`{}` is absent on both sides: {reason}", gate.metric).into());
            }
        }
        let metrics = &records[1].metrics;
        let [before, after] =
            [0, 1].map(|side| portable_counters(cells[side], records[side], rules));
        let mut changes = counter_changes(&before, &after, metrics, rules);
        let is_unstable = |name: &str| {
            let mut details = cells.iter().filter_map(|cell| cell.counter_details.get(name));
            details.any(|detail| rules.instability(metrics.get(name), detail).is_some())
        };
        if let Some(change) = changes.iter().find(|it| is_unstable(&it.counter) && it.old.is_some())
        {
            return Err(format!("`{}` has become unstable between repeats", change.counter).into());
        }
        changes.retain(|change| !is_unstable(&change.counter));
        let portable = records[1].tracked(new, rules).filter(|it| !it.0.depends_on_the_host());
        let unstable = portable.filter(|(counter, _)| is_unstable(counter.name));
        changes.extend(unstable.filter_map(|(counter, detail)| {
            growth_beyond_doubt(counter.name, old.counter_details.get(counter.name)?, detail)
        }));
        for (counter, _) in records[1].tracked(new, rules).filter(|it| it.0.depends_on_the_host()) {
            changes.extend(self.change_on_one_host(counter, cells)?);
        }
        Ok(changes)
    }

    /// Such a counter is counted on request, so one that an old result lacks is no change.
    fn change_on_one_host(
        &self,
        counter: Metric,
        cells @ [_, new]: [&Cell; 2],
    ) -> Result<Option<CounterChange>, Message> {
        let name = counter.name;
        let [Some(before), Some(after)] = cells.map(|cell| cell.counter_details.get(name)) else {
            return Ok(None);
        };
        if self.times == Times::NotComparable {
            return Ok(None);
        }
        let unstable =
            [after, before].into_iter().find_map(|it| self.rules.instability(counter, it));
        let change = match unstable {
            Some(values) => {
                let doubt = gates::unstable(new, name, values).message;
                Some(growth_beyond_doubt(name, before, after).ok_or(doubt)?)
            }
            None => {
                let sides = [Some(&before.into()), Some(&after.into())];
                counter_change(name, sides, self.rules.precision(counter))
            }
        };
        Ok(change.map(|change| match self.is_profiled(&change) {
            true if change.is_worse() => CounterChange { labels: blame::grown(cells), ..change },
            true => CounterChange { labels: Vec::new(), ..change },
            false => change,
        }))
    }

    fn is_profiled(&self, change: &CounterChange) -> bool {
        self.records[1].metrics.get(&change.counter).declared.labels == LabelKind::Function
    }

    fn time(&self, [old, new]: [&Cell; 2]) -> Option<Ratio> {
        let Terms { margin, among, .. } = self.terms;
        let sequential = self.records[1].timing.is_some_and(|timing| timing.sequential);
        match self.times {
            Times::Paired => comparison::paired(old, new, Timing { margin, sequential }, among),
            Times::Unpaired => comparison::unpaired(old, new, margin, among),
            Times::NotComparable | Times::NotTaken => None,
        }
    }
}

fn describe_slow_first_call(ratio: &Ratio) -> Option<Message> {
    let side = if ratio.verdict == Verdict::Faster { "new" } else { "old" };
    ratio.slow_first_call_ns.map(|_| format!("the {side} side {SLOW_FIRST_CALL}").into())
}

fn describe_changed_answer([old, new]: [&Cell; 2]) -> Message {
    let in_length = || new.answer.difference_in_length(&old.answer).map(Message::from);
    match new.answer_detail.from_old.clone().or_else(in_length) {
        Some(how) => how.map(|how| format!("the answer changed: {how}")),
        None => "the answer changed".into(),
    }
}
