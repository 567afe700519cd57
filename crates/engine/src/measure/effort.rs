use std::time::Duration;

use evidence_analysis::stopping::Goal;

/// How much timing to do.
#[derive(Clone, Copy)]
pub struct Effort {
    /// A fixed number of rounds. Without it, rounds go on until the verdicts are settled.
    pub runs: Option<usize>,
    /// Replaces the lane's `budget`.
    pub budget: Option<Duration>,
    pub margin: f64,
    pub goal: Goal,
}
