use evidence_harness::spec::Filter;
use evidence_harness::{Axes, Gates, Params, Value};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::column::Column;
use super::table::TableRules;
use crate::metric::{Metric, Precision, Tolerance, Tracking};
use crate::record::{CounterDetail, Source};
use crate::serde_defaults::is_default;

/// The part of a lane that judges and renders a result. Commands and `env` stay out of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    pub about: String,
    pub same_answer: bool,
    /// Count every cell's instructions, and not only those that a gate or a table needs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instructions: bool,
    pub axes: Axes,
    /// The axes that are sizes, if the lane says which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Vec<String>>,
    pub variants: IndexMap<String, VariantRules>,
    /// The names under `[counters]`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counters: Vec<String>,
    /// How far each of these metrics may move in accepted counts and in a comparison.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tolerance: IndexMap<String, Tolerance>,
    /// The cells that `evidence check` visits by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Filter,
    pub gates: Gates,
    pub tables: TableRules,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VariantRules {
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: Filter,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The variant's output is not an answer, so it is never hashed or compared.
    #[serde(skip_serializing_if = "is_default")]
    pub has_no_answer: bool,
    /// The points at which the variant runs, where its subject listed them. Otherwise it runs at
    /// every combination of the axes' values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<Vec<Params>>,
}

impl Rules {
    /// Every name that a filter, a gate, a table's column or a tolerance mentions.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let gated = self.gates.values().map(|gate| &gate.metric);
        let shown = self.tables.values().flat_map(|table| &table.columns).map(Column::name);
        let listed = self.counters.iter().chain(gated).map(String::as_str);
        listed.chain(shown).chain(self.tolerance.keys().map(String::as_str))
    }

    pub fn names(&self, metric: &str) -> bool {
        self.named().any(|name| name == metric)
    }

    /// Whether a counter is compared, and accepted unless it depends on the host.
    pub fn tracks(&self, counter: Metric, source: Source) -> bool {
        match counter.declared.tracking {
            Tracking::Always | Tracking::OnOneHost => true,
            Tracking::WhenReportedOrNamed if source == Source::Worker => true,
            Tracking::WhenReportedOrNamed | Tracking::WhenNamed => self.names(counter.name),
        }
    }

    /// The metric's declared precision, unless the lane gives it a tolerance.
    pub fn precision(&self, metric: Metric) -> Precision {
        self.tolerance
            .get(metric.name)
            .map_or(metric.declared.precision, |it| Precision::Within(*it))
    }

    /// Two values of one input that differ between the repeats by more than the counter may.
    pub fn instability(&self, counter: Metric, detail: &CounterDetail) -> Option<[u64; 2]> {
        let repeats = detail.per_input.iter().zip(&detail.repeat).map(|(a, b)| [*a, *b]);
        let mut pairs = detail.unstable.into_iter().chain(repeats);
        pairs.find(|[first, second]| !self.precision(counter).equates(*first, *second))
    }

    /// The axes along which slopes are fitted and curves drawn. Unless the lane lists them, they
    /// are those whose values are not all written as text, such as `["3.10", "3.11"]`, and those
    /// that a gate takes a slope over.
    pub fn size_axes(&self) -> impl Iterator<Item = &String> {
        let is_size = |(axis, values): &(&String, &Vec<Value>)| match &self.sizes {
            Some(sizes) => sizes.contains(axis),
            None => {
                values.iter().any(|value| !matches!(value, Value::Text(_)))
                    || self.gates.values().any(|gate| gate.slope_over.as_ref() == Some(axis))
            }
        };
        self.axes.iter().filter(is_size).map(|(axis, _)| axis)
    }

    pub fn has_answer(&self, variant: &str) -> bool {
        self.variants.get(variant).is_none_or(|variant| !variant.has_no_answer)
    }
}

/// How the measured cells differ from all that the lane declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Empty for all.
    #[serde(skip_serializing_if = "is_default")]
    pub variants: Vec<String>,
    /// The axes whose values `--set`, or the worker, replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub axes: Axes,
    /// The conditions of `[check]` that applied.
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: Filter,
}

impl Selection {
    /// Whether it is exactly the cells that the lane declares.
    pub fn is_whole(&self) -> bool {
        is_default(self)
    }
}
