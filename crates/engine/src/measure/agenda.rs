//! Which of the open questions get the next round.
//!
//! Each gets an equal share of the time, not of the rounds. A cheap question is then settled before
//! a costly one has used up the budget.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use evidence_analysis::stopping::Question;

/// A cell as (side, index).
pub(super) type CellPlace = (usize, usize);

#[derive(Default)]
pub(super) struct Agenda {
    /// The time that each question has been granted and not yet used, by its cells.
    credit: HashMap<Vec<CellPlace>, Duration>,
}

impl Agenda {
    /// The cells of the next round. `cost` is how long a cell's run takes. The cheapest question
    /// is always among them.
    pub fn next(
        &mut self,
        questions: &[Question],
        cost: impl Fn(CellPlace) -> Duration,
    ) -> BTreeSet<CellPlace> {
        let price =
            |question: &Question| question.cells.iter().map(|cell| cost(*cell)).sum::<Duration>();
        // Costs are noisy, so questions within a factor of two run in step. That also keeps the
        // variants of one point in the same rounds, where each run serves several comparisons.
        let grant = 2 * questions.iter().map(price).min().unwrap_or_default();
        let mut due = BTreeSet::new();
        for question in questions {
            let credit = self.credit.entry(question.cells.clone()).or_default();
            *credit += grant;
            if let Some(left) = credit.checked_sub(price(question)) {
                *credit = left.min(grant);
                due.extend(&question.cells);
            }
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_question_waits_for_its_share_of_the_time() {
        let about = |cell| Question { cells: vec![(0, cell)], ..Question::default() };
        let cost = |(_, cell): CellPlace| Duration::from_millis([10, 15, 200][cell]);
        let (mut agenda, mut rounds) = (Agenda::default(), [0; 3]);
        for _ in 0..30 {
            agenda
                .next(&[0, 1, 2].map(about), cost)
                .iter()
                .for_each(|(_, cell)| rounds[*cell] += 1);
        }
        assert_eq!(rounds, [30, 30, 3]);
        assert_eq!(agenda.next(&[about(2)], cost).len(), 1);
    }
}
