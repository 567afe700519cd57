use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Axes, BadInput, Params, Recorder, Result, Value};

/// The cell that a worker process is asked to measure.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Case {
    pub variant: String,
    pub params: Params,
    /// A folder that is removed afterwards.
    pub scratch: PathBuf,
    pub seed: u64,
    /// True in the counting pass, the only one that may install costly hooks.
    pub counting: bool,
    /// The regions' instructions are counted or profiled from outside. The worker should count
    /// nothing itself, and do as little as it can between the edges.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bare: bool,
    /// The loopback port of the cell's service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// The lane says that the output is not an answer, so none needs to be worked out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_answer: bool,
    pub typed: Typed,
    /// The recorder that `measure` receives, for hooks that are installed in `setup`.
    #[serde(skip)]
    pub recorder: Recorder,
}

/// Which axes the user set on the command line, and in which folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Typed {
    pub axes: Vec<String>,
    pub folder: PathBuf,
}

impl Typed {
    pub fn includes(&self, axis: &str) -> bool {
        self.axes.iter().any(|typed| typed == axis)
    }

    /// An axis value as a path: relative to where it was typed, or else to the lane's folder.
    pub fn path(&self, axis: &str, value: &Value) -> PathBuf {
        let written = PathBuf::from(value.to_string());
        if self.includes(axis) { self.folder.join(written) } else { written }
    }
}

impl Case {
    /// A case for running a lane without the engine, as in a test.
    pub fn new(variant: &str, params: &[(&str, Value)], scratch: impl Into<PathBuf>) -> Self {
        Self {
            variant: variant.into(),
            params: params.iter().map(|(axis, value)| (axis.to_string(), value.clone())).collect(),
            scratch: scratch.into(),
            ..Self::default()
        }
    }

    pub fn param(&self, axis: &str) -> Result<&Value> {
        let missing = || BadInput::because(format!("add the axis `{axis}` to [axes] in lane.toml"));
        self.params.get(axis).ok_or_else(missing)
    }

    /// An axis value that must be a whole number, zero or more.
    pub fn count(&self, axis: &str) -> Result<usize> {
        let value = self.param(axis)?;
        value.as_count().ok_or_else(|| {
            BadInput::because(format!("`{axis}` must be a whole number, not `{value}`"))
        })
    }

    /// The option that an axis value names.
    pub fn choice<T: Copy>(&self, axis: &str, options: &[(&str, T)]) -> Result<T> {
        choose(axis, &self.param(axis)?.to_string(), options)
    }

    /// The option that the variant names.
    pub fn variant_among<T: Copy>(&self, options: &[(&str, T)]) -> Result<T> {
        choose("variant", &self.variant, options)
    }
}

/// For [`Lane::axes`](crate::Lane::axes): the values of an axis, which must be whole numbers in `range`.
pub fn counts_within(axes: &Axes, axis: &str, range: RangeInclusive<usize>) -> Result<Vec<usize>> {
    let check = |value: &Value| {
        value.as_count().filter(|count| range.contains(count)).ok_or_else(|| {
            let (low, high) = (range.start(), range.end());
            BadInput::because(format!(
                "`{axis}` must be a whole number from {low} to {high}, not `{value}`"
            ))
        })
    };
    axes.get(axis).into_iter().flatten().map(check).collect()
}

fn choose<T: Copy>(what: &str, name: &str, options: &[(&str, T)]) -> Result<T> {
    let found = options.iter().find(|(option, _)| *option == name);
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<&str> = options.iter().map(|(option, _)| *option).collect();
        BadInput::because(format!("`{what}` cannot be `{name}`; use one of {}", names.join(", ")))
    })
}
