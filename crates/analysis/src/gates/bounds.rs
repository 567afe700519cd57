use evidence_harness::{Gate, Params};
use evidence_model::GateStatus;
use evidence_model::formula::Formula;
use itertools::Itertools;

/// A gate's limits, before they are worked out for a cell.
pub(super) struct Bounds([Option<Formula>; 3]);

/// The values that a gate allows in one cell. Both ends are included.
#[derive(Clone, Copy)]
pub(super) struct Allowed {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub fn of(gate: &Gate) -> Result<Self, String> {
        let [equals, min, max] = [&gate.equals, &gate.min, &gate.max]
            .map(|limit| limit.as_ref().map(Formula::of).transpose());
        Ok(Self([equals?, min?, max?]))
    }

    pub fn at(&self, params: &Params) -> Result<Allowed, String> {
        let [equals, min, max] =
            self.0.each_ref().map(|limit| limit.as_ref().map(|it| it.at(params)).transpose());
        let equals = equals?;
        let low = equals.or(min?).unwrap_or(f64::NEG_INFINITY);
        Ok(Allowed { low, high: equals.or(max?).unwrap_or(f64::INFINITY) })
    }
}

impl Allowed {
    pub fn holds(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// Fails only when the whole interval is past a limit.
    pub fn judge(self, interval: Option<[f64; 2]>) -> GateStatus {
        match interval {
            Some([low, high]) if self.holds(low) && self.holds(high) => GateStatus::Pass,
            Some([low, high]) if low > self.high || high < self.low => GateStatus::Fail,
            _ => GateStatus::Inconclusive,
        }
    }

    /// Such as `at most 10 ms`.
    pub fn describe(self, show: impl Fn(f64) -> String) -> String {
        if self.low == self.high {
            return format!("exactly {}", show(self.low));
        }
        let ends = [("at least", self.low), ("at most", self.high)].into_iter();
        let set = ends.filter(|(_, limit)| limit.is_finite());
        set.map(|(words, limit)| format!("{words} {}", show(limit))).join(" and ")
    }
}
