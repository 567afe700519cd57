//! What a reader should know before trusting a result.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::grid::{key, points};
use crate::metric::TIME;
use crate::words::{exponent, some_of};
use crate::{Cell, Growth, LaneResult, Warning, WarningKind as Kind};

pub(crate) fn of(result: &LaneResult) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut about = |kind, cells: Vec<&Cell>, message: &str| {
        if !cells.is_empty() {
            let names = some_of(cells.iter().map(|cell| cell.name()), 2);
            warnings.push(Warning { kind, message: format!("{message} ({names})") });
        }
    };
    let those =
        |test: &dyn Fn(&Cell) -> bool| result.cells.iter().filter(|c| test(c)).collect_vec();

    let batched =
        "Operations too short for the clock were timed in batches, so p95 is not a latency";
    about(Kind::Batched, those(&|cell| cell.batch.is_some()), batched);
    let few = those(&|cell| cell.time_ns.as_ref().is_some_and(|time| time.p95_is_max));
    about(Kind::FewSamples, few, "A p95 from fewer than 20 samples is only the maximum");
    let unstable = those(&|cell| cell.answer_detail.unstable.is_some());
    about(Kind::UnstableAnswer, unstable, "The answer changes from one repeat to the next");
    about(
        Kind::UncheckedAnswer,
        unchecked(result),
        "The answer is unchecked: it was compared with nothing",
    );
    if !result.rules.same_answer {
        let differing = those(&|cell| cell.answer_detail.difference.is_some());
        let first = differing.first().and_then(|cell| cell.answer_detail.difference.clone());
        let message =
            format!("The output differs from the first variant's: {}", first.unwrap_or_default());
        about(Kind::AnswersDiffer, differing, &message);
    }
    let mut by_message: BTreeMap<String, (Kind, Vec<&Cell>)> = BTreeMap::new();
    for cell in &result.cells {
        let mut note =
            |kind, message| by_message.entry(message).or_insert((kind, vec![])).1.push(cell);
        for (name, detail) in &cell.counter_details {
            if detail.unstable.is_some() && result.rules.tracks(name, detail.source) {
                note(
                    Kind::UnstableCounter,
                    format!("`{name}` changes from one repeat to the next"),
                );
            }
            if let Some(caveat) =
                detail.caveat.as_ref().filter(|_| result.rules.tracks(name, detail.source))
            {
                note(Kind::CounterCaveat, format!("`{name}` {caveat}"));
            }
        }
    }
    by_message.into_iter().for_each(|(message, (kind, cells))| about(kind, cells, &message));
    warnings.extend(time_outgrows_work(result));
    warnings
}

fn unchecked(result: &LaneResult) -> Vec<&Cell> {
    let accepted = result.gates.iter().any(|gate| gate.name == crate::gates::ACCEPTED_COUNTS);
    let answered = |point: Vec<usize>| {
        point.iter().map(|&cell| &result.cells[cell]).filter(|cell| cell.is_ok()).collect_vec()
    };
    let alone = points(&result.cells).into_iter().map(answered).filter(|cells| cells.len() == 1);
    let applies = result.rules.same_answer && !accepted;
    alone.flatten().filter(|cell| applies && !cell.answer_detail.has_reference).collect()
}

/// Caches bend time curves, so linear work can show a steeper time.
fn time_outgrows_work(result: &LaneResult) -> Option<Warning> {
    let mut steepest_work = HashMap::new();
    let (times, work): (Vec<_>, Vec<_>) = result.slopes.iter().partition(|it| it.metric == TIME);
    for slope in work {
        let class = steepest_work.entry((&slope.axis, key(&slope.variant, &slope.params)));
        class.and_modify(|class| *class = slope.class.max(*class)).or_insert(slope.class);
    }
    let bent = times.into_iter().filter(|time| {
        let work = steepest_work.get(&(&time.axis, key(&time.variant, &time.params)));
        work == Some(&Growth::Linear) && time.class > Growth::Linear
    });
    let names = bent.map(|time| {
        format!(
            "{}: {}",
            crate::words::cell_name(&time.variant, &time.params),
            exponent(time.slope)
        )
    });
    let names = some_of(names, 2);
    (!names.is_empty()).then(|| Warning {
        kind: Kind::TimeOutgrowsWork,
        message: format!(
            "The counted work is linear but the time is not, as when data outgrows a cache ({names})"
        ),
    })
}
