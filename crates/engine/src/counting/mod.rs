//! The counting pass for one cell: a warm-up, then each input with the instruments on, done twice.

mod generated;
mod labels;
mod merge;
mod reported_statements;
mod sites;
mod statements;

use evidence_model::metric::Metrics;
use evidence_model::metric::catalogue::MOST_REPEATED;
use evidence_model::{Cell, CellStatus, ServiceRole};
use evidence_process::Step;

use crate::answer::{self, Answer, first_difference};
use crate::plan::Plan;
use crate::running::{Counted, RunningCell, inputs_changed};
use crate::scrub::Scrubber;

pub(crate) use labels::stages_for_storing;
pub(crate) use sites::add_sites;

pub(crate) struct Repeats {
    /// Each input's outcome in the first repeat, and in the second.
    counted: [Vec<Counted>; 2],
    peaks_bytes: Vec<u64>,
}

/// The second repeat is a fresh process, so a count that depends on a hash seed shows as unstable.
pub(crate) fn count(start: impl Fn() -> Step<RunningCell>, with_memory: bool) -> Step<Repeats> {
    let repeat = |is_first: bool| {
        let mut cell = start()?;
        if is_first || cell.is_stateful() {
            cell.warm_up()?;
        }
        let counted =
            (0..cell.inputs()).map(|input| cell.count(input, with_memory)).collect::<Step<_>>()?;
        cell.finish().map(|peak| (counted, peak.filter(|_| with_memory)))
    };
    let [(first, first_peak), (second, second_peak)]: [(Vec<Counted>, _); 2] =
        [repeat(true)?, repeat(false)?];
    if first.len() != second.len() {
        return Err(inputs_changed());
    }
    Ok(Repeats {
        counted: [first, second],
        peaks_bytes: first_peak.into_iter().chain(second_peak).collect(),
    })
}

impl Repeats {
    pub fn inputs(&self) -> usize {
        self.counted[0].len()
    }

    /// Writes the counters and the answer into `cell`, and their declarations into `metrics`.
    /// Returns the answer to each input, if the cell has answers.
    pub fn record(
        mut self,
        cell: &mut Cell,
        metrics: &mut Metrics,
        plan: &Plan,
        scrubber: &Scrubber,
    ) -> Step<Vec<Answer>> {
        reported_statements::join(&mut self.counted);
        let wants_most_repeated =
            plan.rules.names(MOST_REPEATED) || plan.variant(cell).observe == Some(true);
        for readings in self.counted.iter_mut().flatten().flat_map(|counted| &mut counted.readings)
        {
            statements::derive_counters(readings, &plan.lane.filters)?;
            if wants_most_repeated {
                statements::derive_most_repeated(readings);
            }
        }
        let [first, second] =
            self.counted.each_mut().map(|it| it.iter_mut().flat_map(|it| &mut it.readings));
        first.zip(second).for_each(|(first, second)| generated::fold_unrepeated(first, second));
        merge::counters(&self.counted, cell, metrics, plan, scrubber)?;
        cell.counter_details
            .get_mut(MOST_REPEATED)
            .into_iter()
            .for_each(statements::bound_the_rest);
        cell.counted_peaks_bytes = std::mem::take(&mut self.peaks_bytes);
        cell.service =
            plan.variant(cell).service.as_ref().map(|service| match service.is_measured {
                true => ServiceRole::Measured,
                false => ServiceRole::Dependency,
            });
        cell.status = CellStatus::Ok;
        Ok(self.record_answers(cell, scrubber))
    }

    fn record_answers(self, cell: &mut Cell, scrubber: &Scrubber) -> Vec<Answer> {
        let detail = &mut cell.answer_detail;
        let wrong = self.counted[0].iter().enumerate().find_map(|(input, counted)| {
            let how = counted.answer.as_ref()?.difference_from(counted.expected.as_ref()?)?;
            Some(how.map(|how| {
                format!("the answer differs from the lane's reference: input {input}, {how}")
            }))
        });
        detail.wrong = wrong.map(|how| how.map(|it| scrubber.scrub(it)));
        detail.has_reference = self.counted[0].iter().all(|counted| counted.expected.is_some());
        let [answers, again]: [Vec<Answer>; 2] =
            self.counted.map(|repeat| repeat.into_iter().filter_map(|it| it.answer).collect());
        detail.unstable =
            first_difference(&again, &answers).map(|how| how.map(|it| scrubber.scrub(it)));
        cell.answer = answer::fingerprint(&answers);
        answers
    }
}
