use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Params, Value};

/// The key that selects variants in a `where`.
pub const VARIANT: &str = "variant";

/// A `where`: conditions on the variant and on axes, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Filter(pub IndexMap<String, Selector>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a value, a list of values or a range { min, max }")]
pub enum Selector {
    One(Value),
    AnyOf(Vec<Value>),
    Within(Range),
}

/// Both ends are included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Range {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

impl Selector {
    /// The values that it names one by one.
    pub fn values(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::AnyOf(values) => values,
            Self::Within(_) => &[],
        }
    }

    pub fn admits(&self, value: &Value) -> bool {
        let Self::Within(Range { min, max }) = self else { return self.values().contains(value) };
        value.as_f64().is_some_and(|number| {
            min.is_none_or(|min| number >= min) && max.is_none_or(|max| number <= max)
        })
    }
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `value` meets the condition on `key`, if there is one.
    pub fn allows(&self, key: &str, value: &Value) -> bool {
        self.0.get(key).is_none_or(|selector| selector.admits(value))
    }

    pub fn matches(&self, variant: &str, params: &Params) -> bool {
        self.0.iter().all(|(key, selector)| match key.as_str() {
            VARIANT => selector.admits(&variant.into()),
            axis => params.get(axis).is_some_and(|value| selector.admits(value)),
        })
    }

    pub(crate) fn require(&mut self, key: &str, values: &[&str]) {
        let values = values.iter().map(|value| Value::parse(value)).collect();
        self.0.insert(key.into(), Selector::AnyOf(values));
    }
}
