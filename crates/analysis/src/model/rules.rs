use evidence_harness::spec::{Filter, LaneSpec};
use evidence_harness::{Axes, Gates, Tables};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;

/// The part of a lane that judges and renders a result. Commands and `env` stay out of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    pub about: String,
    pub same_answer: bool,
    pub axes: Axes,
    pub variants: IndexMap<String, VariantRules>,
    /// The names under `[counters]`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counters: Vec<String>,
    /// The cells that `evidence check` visits by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Filter,
    pub gates: Gates,
    pub tables: Tables,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VariantRules {
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: Filter,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Rules {
    pub fn of(spec: &LaneSpec) -> Self {
        let variants = spec.variants.iter().map(|(name, variant)| {
            let (filter, note) = (variant.filter.clone(), variant.note.clone());
            (name.clone(), VariantRules { filter, note })
        });
        Self {
            about: spec.about.clone(),
            same_answer: spec.same_answer.unwrap_or(true),
            axes: spec.axes.clone(),
            variants: variants.collect(),
            counters: spec.counters.keys().cloned().collect(),
            check: spec.check.filter.clone(),
            gates: spec.gates.clone(),
            tables: spec.tables.clone(),
        }
    }

    /// Every name that a filter, a gate or a table's column mentions.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        let gated = self.gates.values().map(|gate| &gate.metric);
        let shown = self.tables.values().flat_map(|table| &table.columns);
        self.counters.iter().chain(gated).chain(shown)
    }

    /// Whether a counter is fit to accept and to compare. Unfiltered observed counts and
    /// allocation counts vary with the runtime, so they are only when the lane names them.
    pub fn tracks(&self, counter: &str, source: super::Source) -> bool {
        let observed = source == super::Source::Observed && !counter.starts_with("sql.");
        let varies = observed || counter.starts_with("alloc.");
        !varies || self.named().any(|name| name == counter)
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
