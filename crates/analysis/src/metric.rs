//! The quantities that gates and tables can name.

use crate::summary::{median, nearest_rank};
use crate::words::{self, Unit};
use crate::{Cell, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric<'a> {
    Min,
    P50,
    P95,
    Max,
    Mean,
    User,
    System,
    /// A variant's time over the first variant's.
    Ratio,
    PeakMemory,
    Counter(&'a str),
}

/// The bare name of time, as slopes use it.
pub const TIME: &str = "time";

const FIGURES: [(&str, Metric); 10] = [
    (TIME, Metric::P50),
    ("time.min", Metric::Min),
    ("time.p50", Metric::P50),
    ("time.p95", Metric::P95),
    ("time.max", Metric::Max),
    ("time.mean", Metric::Mean),
    ("time.user", Metric::User),
    ("time.system", Metric::System),
    ("time.ratio", Metric::Ratio),
    ("memory.peak", Metric::PeakMemory),
];

impl<'a> Metric<'a> {
    pub fn named(name: &'a str) -> Self {
        let figure = FIGURES.iter().find(|(known, _)| *known == name);
        figure.map_or(Self::Counter(name), |(_, metric)| *metric)
    }

    /// Like [`Metric::named`], but refuses a figure that does not exist, such as `time.p99`.
    pub fn checked(name: &'a str) -> Result<Self, String> {
        match Self::named(name) {
            Self::Counter(_) if name.starts_with("time.") || name.is_empty() => {
                let names = FIGURES.map(|(name, _)| name).join(", ");
                Err(format!("there is no figure `{name}`; use a counter or one of {names}"))
            }
            metric => Ok(metric),
        }
    }

    pub fn is_counter(self) -> bool {
        matches!(self, Self::Counter(_))
    }

    pub fn is_time(self) -> bool {
        !matches!(self, Self::Counter(_) | Self::Ratio | Self::PeakMemory)
    }

    pub fn of(self, cell: &Cell) -> Option<f64> {
        let time = cell.time_ns.as_ref();
        match self {
            Self::Min => time.map(|time| time.min),
            Self::P50 => time.map(|time| time.p50),
            Self::P95 => time.map(|time| time.p95),
            Self::Max => time.map(|time| time.max),
            Self::Mean => time.map(|time| time.mean),
            Self::User | Self::System => {
                let each: Vec<f64> = cell.runs.iter().filter_map(|run| self.of_run(run)).collect();
                (!each.is_empty()).then(|| median(&each))
            }
            Self::PeakMemory => cell.peak_rss_bytes.map(|bytes| bytes as f64),
            Self::Counter(name) => cell.counters.get(name).map(|count| *count as f64),
            Self::Ratio => None,
        }
    }

    pub fn of_run(self, run: &Run) -> Option<f64> {
        let samples = &run.samples_ns;
        match self {
            Self::Min => samples.iter().copied().reduce(f64::min),
            Self::P50 => Some(median(samples)),
            Self::P95 => Some(nearest_rank(samples, 0.95)),
            Self::Max => samples.iter().copied().reduce(f64::max),
            Self::Mean => Some(samples.iter().sum::<f64>() / samples.len() as f64),
            Self::User => run.user_ns.map(|ns| ns as f64),
            Self::System => run.system_ns.map(|ns| ns as f64),
            Self::PeakMemory => run.peak_rss_bytes.map(|bytes| bytes as f64),
            Self::Ratio | Self::Counter(_) => None,
        }
    }

    /// The unit that suits `value`, for a metric that has one.
    pub fn unit(self, value: f64) -> Option<Unit> {
        match self {
            Self::Counter(_) | Self::Ratio => None,
            Self::PeakMemory => Some(Unit::for_bytes(value)),
            _ => Some(Unit::for_time(value)),
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Ratio => words::significant(value),
            _ => self.unit(value).map_or_else(|| words::exact(value), |unit| unit.show(value)),
        }
    }
}
