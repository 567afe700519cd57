//! From an interval on the logarithm of a ratio to a verdict.

use evidence_model::{Cell, Part, PartRatio, Ratio, Verdict};

use crate::interval::finite_exp;

/// A ratio as its natural logarithm, in which a slowdown and a speed-up are symmetric.
#[derive(Clone, Copy)]
pub(super) struct LogRatio {
    pub estimate: f64,
    /// None from a single pair.
    pub ci: Option<[f64; 2]>,
}

impl LogRatio {
    /// Takes another estimate of the same ratio, and widens the interval to hold it.
    pub fn centred_on(self, estimate: f64) -> Self {
        Self { estimate, ci: self.ci.map(|[low, high]| [low.min(estimate), high.max(estimate)]) }
    }

    pub fn verdict(self, margin: f64) -> Verdict {
        let edge = margin.ln_1p();
        match self.ci {
            Some([low, _]) if low > edge => Verdict::Slower,
            Some([_, high]) if high < -edge => Verdict::Faster,
            Some([low, high]) if low >= -edge && high <= edge => Verdict::Same,
            _ => Verdict::Inconclusive,
        }
    }

    pub fn of_part(self, part: Part) -> Option<PartRatio> {
        Some(PartRatio { part, ratio: finite_exp(self.estimate), ci: self.ci?.map(finite_exp) })
    }

    /// The ratio of two medians, judged by itself.
    pub fn judged(self, pairs: usize, margin: f64) -> Ratio {
        let verdict = self.verdict(margin);
        let is_open = verdict == Verdict::Inconclusive;
        let reach =
            self.ci.map(|[low, high]| finite_exp(margin.ln_1p() + (high - low) / 2.0) - 1.0);
        Ratio {
            ratio: finite_exp(self.estimate),
            ci: self.ci.map(|ends| ends.map(finite_exp)),
            verdict,
            pairs,
            detectable: reach.filter(|_| is_open),
            open: self.of_part(Part::Median).filter(|_| is_open),
            moved: Vec::new(),
            slow_first_call_ns: None,
        }
    }
}

pub(super) fn is_comparable(cell: &Cell) -> bool {
    cell.is_ok() && !cell.runs.is_empty() && cell.answer_detail.wrong.is_none()
}

/// The logarithm of the quotient of the two p50s that tables show, baseline first.
pub(super) fn log_of_p50s(cells: [&Cell; 2]) -> f64 {
    // While rounds are still being added, a cell's stored summary may be missing or out of date.
    let [before, after] = cells.map(|cell| match &cell.time_ns {
        Some(time) if time.samples == cell.samples().count() => time.p50,
        _ => evidence_model::quantile::nearest_rank(&cell.samples().collect::<Vec<_>>(), 0.5),
    });
    (after / before).ln()
}
