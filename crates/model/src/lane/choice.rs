//! The user's selection, checked against the lanes.

use std::collections::HashMap;
use std::path::PathBuf;

use evidence_harness::spec::{Filter, VARIANT};
use evidence_harness::{Axes, Gates, Value};
use itertools::Itertools;

use super::checked::Lane;
use crate::error::{Error, Result};
use crate::grid;
use crate::problem::Problem;
use crate::rules::{Selection, validate};
use crate::words::suggest;

/// What the user asked for on the command line.
#[derive(Clone, Default)]
pub struct Choice {
    pub variants: Vec<String>,
    pub set: Axes,
    /// Added to each lane's own.
    pub gates: Gates,
    /// Count every cell's instructions.
    pub instructions: bool,
    /// The folder in which the command was typed.
    pub folder: PathBuf,
    /// Whether `[check]` narrows the cells.
    pub checking: bool,
}

impl Choice {
    /// The lanes that have a selected variant. Every name must mean something in one of them.
    pub fn choose(&self, mut lanes: Vec<Lane>) -> Result<Vec<Lane>> {
        let unknown = |kind: &str, name: &String, known: Vec<&String>| match known.contains(&name) {
            true => Ok(()),
            false => {
                let advice = suggest(name, known.into_iter().unique());
                Err(Error::BadInput(format!("there is no {kind} `{name}`; {advice}")))
            }
        };
        for name in &self.variants {
            unknown(
                "variant",
                name,
                lanes.iter().flat_map(|it| it.rules.variants.keys()).collect(),
            )?;
        }
        let wanted = |name: &String| self.variants.is_empty() || self.variants.contains(name);
        lanes.retain(|lane| lane.rules.variants.keys().any(wanted));
        for axis in self.set.keys() {
            unknown("axis", axis, lanes.iter().flat_map(|it| it.rules.axes.keys()).collect())?;
        }
        for lane in &lanes {
            let refuse =
                |problem: Problem| Error::BadInput(format!("{}: {}", lane.name, problem.message));
            self.gates
                .values()
                .try_for_each(|gate| validate::gate(gate, &lane.rules))
                .map_err(refuse)?;
            let axes = grid::selected_axes(&lane.rules, &self.selection(lane));
            validate::axes(&axes, lane.rules.variants.len()).map_err(refuse)?;
        }
        Ok(lanes)
    }

    pub fn selection(&self, lane: &Lane) -> Selection {
        let rules = &lane.rules;
        // `--set version=3` means the lane's own "3", even where that is written as text.
        let as_declared = |(axis, values): (&String, &Vec<Value>)| {
            let own: HashMap<_, _> =
                rules.axes.get(axis)?.iter().rev().map(|it| (it.to_string(), it)).collect();
            let values = values.iter().map(|it| own.get(&it.to_string()).copied().unwrap_or(it));
            Some((axis.clone(), values.cloned().collect()))
        };
        let axes: Axes = self.set.iter().filter_map(as_declared).collect();
        let variants = self.variants.iter().filter(|name| rules.variants.contains_key(*name));
        let mut filter = if self.checking { rules.check.clone() } else { Filter::default() };
        filter.0.retain(|key, _| {
            !axes.contains_key(key) && (key != VARIANT || self.variants.is_empty())
        });
        Selection { variants: variants.unique().cloned().collect(), axes, filter }
    }
}
