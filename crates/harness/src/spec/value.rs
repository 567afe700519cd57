use std::fmt;
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};

/// Each axis with its values.
pub type Axes = IndexMap<String, Vec<Value>>;
/// One value of every axis.
pub type Params = IndexMap<String, Value>;

/// An axis value. A whole number is always an `Int`, however it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number, a string, true or false")]
pub enum Value {
    Int(
        #[serde(deserialize_with = "whole_number")]
        #[cfg_attr(feature = "schema", schemars(with = "i64"))]
        i64,
    ),
    Float(f64),
    Bool(bool),
    Text(String),
}

fn as_whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < 9e15).then_some(number as i64)
}

fn whole_number<'de, D: Deserializer<'de>>(from: D) -> Result<i64, D::Error> {
    let number = serde_json::Number::deserialize(from)?;
    let whole = number.as_i64().or_else(|| number.as_f64().and_then(as_whole));
    whole.ok_or_else(|| serde::de::Error::custom("not a whole number"))
}

impl Value {
    /// Reads a value from a command line. `1e3` and `1_000` are 1000, while `007` and `3.10` stay
    /// text, because a program may care how they are spelt.
    pub fn parse(typed: &str) -> Self {
        let starts_like_a_number = typed.starts_with(|c: char| ('1'..='9').contains(&c));
        let spelt_short = starts_like_a_number && typed.contains(['e', 'E', '_']);
        let number = typed.replace('_', "").parse::<f64>().ok().filter(|n| n.is_finite());
        let value = match (typed.parse(), typed.parse(), number) {
            (Ok(flag), _, _) => Self::Bool(flag),
            (_, Ok(whole), _) => Self::Int(whole),
            (_, _, Some(number)) => as_whole(number).map_or(Self::Float(number), Self::Int),
            _ => return typed.into(),
        };
        let keeps_meaning = matches!(value, Self::Int(_)) && spelt_short;
        if keeps_meaning || value.to_string() == typed { value } else { typed.into() }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(whole) => Some(*whole as f64),
            Self::Float(number) => Some(*number),
            Self::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            Self::Bool(_) => None,
        }
    }

    pub fn as_count(&self) -> Option<usize> {
        self.as_f64().and_then(as_whole).and_then(|whole| whole.try_into().ok())
    }
}

// NaN is refused when a lane file is checked, and JSON cannot hold it.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Int(whole) => whole.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Bool(flag) => flag.hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(whole) => whole.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<i64> for Value {
    fn from(whole: i64) -> Self {
        Self::Int(whole)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_values_keep_their_meaning() {
        for typed in ["1000", "1e3", "1_000", "1.0E3"] {
            assert_eq!(Value::parse(typed), Value::Int(1000));
        }
        for typed in ["007", "3.10", "1.0", "nan", "inf", "a.npy", "+1", "1e999", ""] {
            assert_eq!(Value::parse(typed), Value::Text(typed.into()));
        }
        assert_eq!(Value::parse("0.5"), Value::Float(0.5));
        assert_eq!(Value::parse("true"), Value::Bool(true));
        assert_eq!(serde_json::from_str::<Value>("1e3").unwrap(), Value::Int(1000));
    }
}
