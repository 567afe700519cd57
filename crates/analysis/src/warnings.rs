//! What a reader should know before trusting a result.

use std::collections::{BTreeMap, HashMap};

use evidence_harness::Params;
use evidence_model::formula::Formula;
use evidence_model::grid::{key, points, series};
use evidence_model::words::{cell_name, exponent, some_of};
use evidence_model::{
    Cell, Comparison, Growth, Message, Record, Rules, ServiceRole, Slope, Verdict, Warning,
    WarningKind as Kind,
};
use itertools::Itertools;

use crate::slope::LEAST_GROWTH_WITHOUT_NOISE;

/// A steeper time than this is more likely work that the counters do not see than a cache.
const MOST_FROM_A_CACHE: f64 = 1.7;

/// One note for each variant that is faster only after its first call.
pub(crate) fn slow_first_calls(comparisons: &[Comparison]) -> Vec<Warning> {
    let affected = comparisons.iter().filter(|it| it.ratio.slow_first_call_ns.is_some());
    let faster = affected
        .map(|it| if it.ratio.verdict == Verdict::Faster { &it.variant } else { &it.baseline });
    let notes = faster.unique().map(|variant| Warning {
        kind: Kind::SlowFirstCall,
        message: format!("`{variant}` {SLOW_FIRST_CALL}").into(),
    });
    notes.collect()
}

/// Follows the name of the side that it is about.
pub(crate) const SLOW_FIRST_CALL: &str = "is fast only after its first call. It keeps a cache or changes its input in place; unless that is \
    what you mean to measure, reset it in `prepare`";

pub(crate) fn of(
    record: &Record,
    rules: &Rules,
    slopes: &[Slope],
    has_accepted: bool,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut about = |kind, cells: Vec<&Cell>, message: Message| {
        if !cells.is_empty() {
            let names = some_of(cells.iter().map(|cell| cell.name()), 2);
            warnings.push(Warning { kind, message: message.map(|it| format!("{it} ({names})")) });
        }
    };
    let those =
        |test: &dyn Fn(&Cell) -> bool| record.cells.iter().filter(|c| test(c)).collect_vec();

    let batched =
        "Operations too short for the clock were timed in batches, so p95 is not a latency";
    about(Kind::Batched, those(&|cell| cell.batch.is_some()), batched.into());
    let few = those(&|cell| cell.time_ns.as_ref().is_some_and(|time| time.p95_is_max));
    about(Kind::FewSamples, few, "A p95 from fewer than 20 samples is only the maximum".into());
    let unstable = those(&|cell| cell.answer_detail.unstable.is_some());
    about(Kind::UnstableAnswer, unstable, "The answer changes from one repeat to the next".into());
    if rules.same_answer && !has_accepted {
        let message = "The answer is unchecked: it was compared with nothing";
        about(Kind::UncheckedAnswer, answering_alone(record), message.into());
    }
    if !rules.same_answer {
        let differing = those(&|cell| cell.answer_detail.difference.is_some());
        let first = differing.first().and_then(|cell| cell.answer_detail.difference.clone());
        let message = first
            .unwrap_or_default()
            .map(|how| format!("The output differs from the first variant's: {how}"));
        about(Kind::AnswersDiffer, differing, message);
    }
    for (role, message) in [
        (
            ServiceRole::Measured,
            "Memory and observed counters are the service's, and times are its client's; if the service is only a dependency, set `measured = false` on it",
        ),
        (
            ServiceRole::Dependency,
            "Every figure is the variant's own, since the service has `measured = false`",
        ),
    ] {
        about(Kind::WhoseFigures, those(&|cell| cell.service == Some(role)), message.into());
    }
    let mut by_message: BTreeMap<String, (Kind, Vec<&Cell>)> = BTreeMap::new();
    for cell in &record.cells {
        let mut note =
            |kind, message| by_message.entry(message).or_insert((kind, vec![])).1.push(cell);
        for (counter, detail) in record.tracked(cell, rules) {
            let name = counter.name;
            if rules.instability(counter, detail).is_some() {
                note(
                    Kind::UnstableCounter,
                    format!(
                        "`{name}` changes from one repeat to the next, so it is not accepted; give it a [tolerance] to hold it"
                    ),
                );
            }
            if let Some(caveat) = &detail.caveat {
                note(Kind::CounterCaveat, format!("`{name}` {caveat}"));
            }
        }
    }
    by_message.into_iter().for_each(|(message, (kind, cells))| about(kind, cells, message.into()));
    warnings.extend(time_outgrows_work(record, slopes));
    warnings.extend(fixed_cost_dominates(record, rules));
    warnings
}

/// The cells that have neither a reference nor another variant's answer to be compared with.
fn answering_alone(record: &Record) -> Vec<&Cell> {
    let answered = |point: Vec<usize>| {
        let cells = point.into_iter().map(|cell| &record.cells[cell]);
        cells.filter(|cell| cell.is_ok() && cell.answer.exists()).collect_vec()
    };
    let alone = points(&record.cells).into_iter().map(answered).filter(|cells| cells.len() == 1);
    alone.flatten().filter(|cell| !cell.answer_detail.has_reference).collect()
}

/// A slope gate passes on a flat curve, though start-up alone may have made it flat.
fn fixed_cost_dominates(record: &Record, rules: &Rules) -> Option<Warning> {
    let flat = rules.gates.values().flat_map(|gate| {
        let metric = record.metrics.get(&gate.metric);
        let limit = gate.max.as_ref().and_then(|it| Formula::of(it).ok()?.at(&Params::new()).ok());
        let expects_growth = metric.is_nearly_exact() && limit.is_some_and(|it| it >= 1.0);
        let axis = gate.slope_over.as_ref().filter(|_| expects_growth);
        let all = axis.into_iter().flat_map(|axis| series(&record.cells, axis, &gate.filter));
        all.filter(move |series| match series.cells[..] {
            [first, _, .., last] => (metric.of(first).zip(metric.of(last)))
                .is_some_and(|(first, last)| last < first * LEAST_GROWTH_WITHOUT_NOISE),
            _ => false,
        })
    });
    let names = some_of(flat.map(|series| series.name()).unique(), 2);
    (!names.is_empty()).then(|| Warning {
        kind: Kind::FixedCostDominates,
        message: format!(
            "Over nine tenths of the instructions do not depend on the size, so the slope cannot show faster growth; use larger sizes ({names})"
        ).into(),
    })
}

/// Caches bend time curves, so linear work can show a steeper time.
fn time_outgrows_work(record: &Record, slopes: &[Slope]) -> Option<Warning> {
    let exponent_of = |slope: &Slope| slope.net.as_ref().map_or(slope.slope, |net| net.exponent);
    let mut steepest_work = HashMap::new();
    let (times, work): (Vec<_>, Vec<_>) =
        slopes.iter().partition(|it| record.metrics.get(&it.metric).is_sampled());
    for slope in work {
        let class = steepest_work.entry((&slope.axis, key(&slope.variant, &slope.params)));
        class.and_modify(|class| *class = slope.class.max(*class)).or_insert(slope.class);
    }
    let bent = times.into_iter().filter(|time| {
        let work = steepest_work.get(&(&time.axis, key(&time.variant, &time.params)));
        work == Some(&Growth::Linear)
            && time.class > Growth::Linear
            && exponent_of(time) < MOST_FROM_A_CACHE
    });
    let names = bent.map(|time| {
        format!("{}: {}", cell_name(&time.variant, &time.params), exponent(exponent_of(time)))
    });
    let names = some_of(names, 2);
    (!names.is_empty()).then(|| Warning {
        kind: Kind::TimeOutgrowsWork,
        message: format!(
            "The counted work is linear but the time is not, as when data outgrows a cache ({names})"
        ).into(),
    })
}
