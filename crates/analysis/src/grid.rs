//! Which cells a lane has, and how they group.

use evidence_harness::spec::Filter;
use evidence_harness::{Axes, Params, Value};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::{Cell, Rules, Selection};

/// The most cells that one lane may have.
pub const MAX_CELLS: usize = 100_000;

/// The lane's axes with the selection's replacements.
pub fn selected_axes(rules: &Rules, selection: &Selection) -> Axes {
    let values = |axis, declared| selection.axes.get(axis).unwrap_or(declared);
    rules.axes.iter().map(|(axis, all)| (axis.clone(), values(axis, all).clone())).collect()
}

/// The size of a sweep before any `where`, without building it.
pub fn sweep_size(axes: &Axes, variants: usize) -> u128 {
    axes.values().fold(variants as u128, |size, values| size.saturating_mul(values.len() as u128))
}

/// The selected cells, point by point, with the variants in file order.
pub fn cells(rules: &Rules, selection: &Selection) -> Vec<Cell> {
    let axes = selected_axes(rules, selection);
    let mut cells = Vec::new();
    for values in axes.values().multi_cartesian_product() {
        let params: Params = axes.keys().cloned().zip(values.into_iter().cloned()).collect();
        for (name, variant) in &rules.variants {
            let chosen = selection.variants.is_empty() || selection.variants.contains(name);
            if chosen
                && [&variant.filter, &selection.filter].iter().all(|f| f.matches(name, &params))
            {
                cells.push(Cell::new(name, params.clone()));
            }
        }
    }
    cells
}

/// Identifies a cell whatever the order of its axes.
pub type Key<'a> = (&'a str, Vec<(&'a String, &'a Value)>);

pub fn key<'a>(variant: &'a str, params: &'a Params) -> Key<'a> {
    (variant, params.iter().sorted_by_key(|(axis, _)| *axis).collect())
}

/// Identifies a series: a cell without its value of `axis`.
pub fn key_without<'a>(variant: &'a str, params: &'a Params, axis: &str) -> Key<'a> {
    let mut others = key(variant, params);
    others.1.retain(|(name, _)| *name != axis);
    others
}

/// Finds cells by [`key`].
pub fn index(cells: &[Cell]) -> IndexMap<Key<'_>, &Cell> {
    cells.iter().map(|cell| (key(&cell.variant, &cell.params), cell)).collect()
}

/// The indices of the cells at each point of the axes.
pub fn points(cells: &[Cell]) -> Vec<Vec<usize>> {
    let mut points: IndexMap<Key, Vec<usize>> = IndexMap::new();
    for (index, cell) in cells.iter().enumerate() {
        points.entry(key("", &cell.params)).or_default().push(index);
    }
    points.into_values().collect()
}

/// The cells of one variant that differ only in one axis, smallest first.
pub struct Series<'a> {
    pub axis: &'a str,
    pub sizes: Vec<f64>,
    pub cells: Vec<&'a Cell>,
    /// Where each cell stands in the result.
    pub indices: Vec<usize>,
}

impl Series<'_> {
    pub fn variant(&self) -> &str {
        &self.cells[0].variant
    }

    /// The values of the other axes.
    pub fn params(&self) -> Params {
        let mut params = self.cells[0].params.clone();
        params.shift_remove(self.axis);
        params
    }

    pub fn name(&self) -> String {
        crate::words::cell_name(self.variant(), &self.params())
    }
}

/// Every series along `axis`. A size must be a positive number to have a logarithm.
pub fn series<'a>(cells: &'a [Cell], axis: &'a str, filter: &Filter) -> Vec<Series<'a>> {
    let mut groups: IndexMap<Key, Vec<(f64, usize)>> = IndexMap::new();
    for (index, cell) in cells.iter().enumerate() {
        let size = cell.params.get(axis).and_then(Value::as_f64).filter(|size| *size > 0.0);
        if let Some(size) = size.filter(|_| filter.matches(&cell.variant, &cell.params)) {
            let others = key_without(&cell.variant, &cell.params, axis);
            groups.entry(others).or_default().push((size, index));
        }
    }
    let series = groups.into_values().map(|mut group| {
        group.sort_by(|a, b| a.0.total_cmp(&b.0));
        group.dedup_by(|a, b| a.0 == b.0);
        let (sizes, indices): (Vec<f64>, Vec<usize>) = group.into_iter().unzip();
        Series { axis, sizes, cells: indices.iter().map(|&index| &cells[index]).collect(), indices }
    });
    series.collect()
}
