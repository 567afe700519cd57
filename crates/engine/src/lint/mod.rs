//! What a lane must satisfy beyond its types. Everything is checked before anything runs.

mod programs;
mod rules;

use evidence_analysis::grid::{MAX_CELLS, sweep_size};
use evidence_analysis::words::{count, suggest};
use evidence_harness::spec::{Filter, LaneSpec, Selector, VARIANT};
use evidence_harness::{Axes, Value};
use itertools::Itertools;

use crate::template::{FIXED_NAMES, is_identifier};

pub(crate) use rules::gate;

pub(crate) struct Problem {
    /// The path to the key at fault.
    pub keys: Vec<String>,
    pub message: String,
}

pub(crate) type Checked = Result<(), Problem>;

impl Problem {
    pub fn at(keys: &[&str], message: impl Into<String>) -> Self {
        Self { keys: keys.iter().map(|key| key.to_string()).collect(), message: message.into() }
    }

    pub fn under(mut self, parents: &[&str]) -> Self {
        self.keys.splice(..0, parents.iter().map(|key| key.to_string()));
        self
    }
}

fn require(holds: bool, keys: &[&str], message: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Problem::at(keys, message())) }
}

pub(crate) fn lane(spec: &LaneSpec) -> Checked {
    require(!spec.variants.is_empty(), &["variants"], || {
        "a lane needs a variant; add [variants.NAME] with a `command` or a `worker`".into()
    })?;
    axes(&spec.axes, spec.variants.len()).map_err(|problem| problem.under(&["axes"]))?;
    filter(&spec.check.filter, spec).map_err(|problem| problem.under(&["check"]))?;
    programs::lane(spec)?;
    rules::lane(spec)
}

pub(crate) fn axes(axes: &Axes, variants: usize) -> Checked {
    let size = sweep_size(axes, variants);
    require(size <= MAX_CELLS as u128, &[], || {
        let (size, limit) = (count(size.try_into().unwrap_or(u64::MAX)), count(MAX_CELLS as u64));
        format!(
            "this sweep has {size} cells, and the limit is {limit}; use fewer values or split the lane"
        )
    })?;
    for (axis, values) in axes {
        let refuse = |message: String| Err(Problem::at(&[axis], message));
        if !is_identifier(axis) {
            return refuse(format!("the axis `{axis}` needs a name of letters, digits and `_`"));
        }
        if axis == VARIANT || FIXED_NAMES.contains(&axis.as_str()) {
            return refuse(format!("`{axis}` already has a meaning; give the axis another name"));
        }
        if values.is_empty() {
            return refuse(format!("the axis `{axis}` needs at least one value"));
        }
        if values.iter().any(|value| matches!(value, Value::Float(number) if !number.is_finite())) {
            return refuse(format!("the axis `{axis}` may hold only finite numbers"));
        }
        if let Some(value) = values.iter().duplicates().next() {
            return refuse(format!("the axis `{axis}` has the value {value} twice; remove one"));
        }
    }
    Ok(())
}

fn known_variant(name: &str, spec: &LaneSpec, keys: &[&str]) -> Checked {
    require(spec.variants.contains_key(name), keys, || {
        format!("there is no variant `{name}`; {}", suggest(name, spec.variants.keys()))
    })
}

fn known_axis(name: &str, spec: &LaneSpec, keys: &[&str]) -> Checked {
    require(spec.axes.contains_key(name), keys, || {
        format!("there is no axis `{name}`; {}", suggest(name, spec.axes.keys()))
    })
}

fn filter(filter: &Filter, spec: &LaneSpec) -> Checked {
    for (key, selector) in &filter.0 {
        let keys = ["where", key];
        if key == VARIANT {
            selector
                .values()
                .iter()
                .try_for_each(|it| known_variant(&it.to_string(), spec, &keys))?;
            continue;
        }
        require(spec.axes.contains_key(key), &keys, || {
            let known = spec.axes.keys().map(String::as_str).chain([VARIANT]);
            format!("there is no axis `{key}`; {}", suggest(key, known))
        })?;
        if let Selector::Within(range) = selector {
            require(range.min.iter().chain(&range.max).all(|end| end.is_finite()), &keys, || {
                "a range's ends must be finite; leave out an end that is open".into()
            })?;
        }
    }
    Ok(())
}
