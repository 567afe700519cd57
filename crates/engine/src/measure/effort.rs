use std::time::Duration;

/// How much timing to do.
#[derive(Clone, Copy)]
pub struct Effort {
    /// A fixed number of rounds. Without it, rounds go on until the verdicts are settled.
    pub runs: Option<usize>,
    /// Replaces the lane's `budget`.
    pub budget: Option<Duration>,
    pub margin: f64,
    /// How many lanes a comparison of revisions shares its chance of a false alarm between.
    pub lanes: usize,
}
