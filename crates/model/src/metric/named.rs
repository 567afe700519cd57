//! A metric's name together with its declaration, and reading it from a cell.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalogue;
use super::declaration::{Declaration, Precision, Tracking, Unit};
use super::figure::Figure;
use crate::quantile::{median, nearest_rank};
use crate::record::{Cell, Run};
use crate::words::{self, DisplayUnit};

/// The declaration of each counter in a record, and of any figure that was measured in another
/// way than the catalogue says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Metrics(pub BTreeMap<String, Declaration>);

impl Metrics {
    /// A name that was not measured has the declaration that it would have had.
    pub fn get<'a>(&self, name: &'a str) -> Metric<'a> {
        let recorded = |&declared| Metric { name, figure: Figure::named(name), declared };
        self.0.get(name).map_or_else(|| Metric::from_catalogue(name), recorded)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric<'a> {
    pub name: &'a str,
    /// None for a counter.
    pub figure: Option<Figure>,
    pub declared: Declaration,
}

impl From<Figure> for Metric<'_> {
    fn from(figure: Figure) -> Self {
        Self { name: figure.name(), figure: Some(figure), declared: figure.declaration() }
    }
}

impl<'a> Metric<'a> {
    /// For use before there is a record, as when a lane file is checked.
    pub fn from_catalogue(name: &'a str) -> Self {
        let counter =
            || Self { name, figure: None, declared: catalogue::declaration_of_counter(name) };
        Figure::named(name).map_or_else(counter, Self::from)
    }

    pub fn is_counter(self) -> bool {
        self.figure.is_none()
    }

    pub fn is_sampled(self) -> bool {
        self.declared.precision == Precision::Sampled
    }

    /// Whether it is a counter that is never quite the same twice, but has no other noise.
    pub fn is_nearly_exact(self) -> bool {
        self.is_counter() && matches!(self.declared.precision, Precision::Within(_))
    }

    pub fn depends_on_the_host(self) -> bool {
        self.declared.tracking == Tracking::OnOneHost
    }

    /// Whether both read the same figure. `time` and `time.p50` are two names for one.
    pub fn reads_like(self, other: Metric) -> bool {
        let is_median = |metric: Metric| matches!(metric.figure, Some(Figure::Time | Figure::P50));
        self.name == other.name || (is_median(self) && is_median(other))
    }

    /// The figure over all of a cell's runs, or a counter's largest value over the inputs.
    pub fn of(self, cell: &Cell) -> Option<f64> {
        let Some(figure) = self.figure else {
            return cell.counters.get(self.name).map(|count| *count as f64);
        };
        let time = cell.time_ns.as_ref();
        match figure {
            Figure::Min => time.map(|time| time.min),
            Figure::Time | Figure::P50 => time.map(|time| time.p50),
            Figure::P95 => time.map(|time| time.p95),
            Figure::Max => time.map(|time| time.max),
            Figure::Mean => time.map(|time| time.mean),
            Figure::User | Figure::System => {
                let each: Vec<f64> = cell.runs.iter().filter_map(|run| self.of_run(run)).collect();
                (!each.is_empty()).then(|| median(&each))
            }
            Figure::PeakMemory => cell.peak_rss_bytes.map(|bytes| bytes as f64),
            Figure::Ratio | Figure::InstructionRatio => None,
        }
    }

    pub fn of_run(self, run: &Run) -> Option<f64> {
        let samples = &run.samples_ns;
        match self.figure? {
            Figure::Min => samples.iter().copied().reduce(f64::min),
            Figure::Time | Figure::P50 => Some(median(samples)),
            Figure::P95 => Some(nearest_rank(samples, 0.95)),
            Figure::Max => samples.iter().copied().reduce(f64::max),
            Figure::Mean => Some(samples.iter().sum::<f64>() / samples.len() as f64),
            Figure::User => run.user_ns.map(|ns| ns as f64),
            Figure::System => run.system_ns.map(|ns| ns as f64),
            Figure::PeakMemory => run.peak_rss_bytes.map(|bytes| bytes as f64),
            Figure::Ratio | Figure::InstructionRatio => None,
        }
    }

    /// The unit in which `value` reads best. An exact metric has none, so that no digit is lost.
    pub fn display_unit(self, value: f64) -> Option<DisplayUnit> {
        match self.declared.unit {
            _ if self.declared.precision == Precision::Exact => None,
            Unit::Bytes => Some(DisplayUnit::for_bytes(value)),
            Unit::Nanoseconds => Some(DisplayUnit::for_time(value)),
            Unit::Count | Unit::Ratio => None,
        }
    }

    pub fn show(self, value: f64) -> String {
        match self.display_unit(value) {
            Some(unit) => unit.show(value),
            None if self.declared.unit == Unit::Ratio => words::significant(value),
            None => words::exact(value),
        }
    }
}
