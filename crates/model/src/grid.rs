//! Which cells a lane has, and how they group.

use std::collections::HashSet;

use evidence_harness::spec::Filter;
use evidence_harness::{Axes, Params, Value};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::record::Cell;
use crate::rules::{Rules, Selection, TableRule, VariantRules};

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
    let mut add = |name: &String, variant: &VariantRules, params: &Params| {
        let chosen = selection.variants.is_empty() || selection.variants.contains(name);
        if chosen && [&variant.filter, &selection.filter].iter().all(|it| it.matches(name, params))
        {
            cells.push(Cell::new(name, params.clone()));
        }
    };
    let swept = rules.variants.iter().filter(|(_, variant)| variant.cases.is_none()).collect_vec();
    for values in axes.values().multi_cartesian_product().take_while(|_| !swept.is_empty()) {
        let params: Params = axes.keys().cloned().zip(values.into_iter().cloned()).collect();
        swept.iter().for_each(|(name, variant)| add(name, variant, &params));
    }
    if swept.len() == rules.variants.len() {
        return cells;
    }
    // A listed case cannot be made at other values, so a replaced axis only picks among them.
    let picked: Vec<(_, HashSet<_>)> =
        selection.axes.iter().map(|(axis, values)| (axis, values.iter().collect())).collect();
    let is_picked = |case: &&Params| {
        picked.iter().all(|(axis, values)| case.get(*axis).is_some_and(|it| values.contains(it)))
    };
    for (name, variant) in &rules.variants {
        let listed = variant.cases.iter().flatten().filter(is_picked);
        listed.for_each(|params| add(name, variant, params));
    }
    let position = |index: &usize| rules.variants.get_index_of(&cells[*index].variant);
    let in_order = points(&cells).into_iter().flat_map(|it| it.into_iter().sorted_by_key(position));
    in_order.map(|index| cells[index].clone()).collect()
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

/// The indices of the cells that a table shows at each point, with its variants in its order.
pub fn points_in_table(cells: &[Cell], table: &TableRule) -> Vec<Vec<usize>> {
    let mut points = points(cells);
    for point in &mut points {
        point.retain(|&index| table.shows(&cells[index].variant, &cells[index].params));
        point
            .sort_by_key(|&index| table.variants.iter().position(|it| *it == cells[index].variant));
    }
    points.retain(|point| !point.is_empty());
    points
}

/// The cells that two records share, as an index into each.
pub fn shared(old: &[Cell], new: &[Cell]) -> Vec<[usize; 2]> {
    let before: IndexMap<Key, usize> =
        old.iter().enumerate().map(|(at, cell)| (key(&cell.variant, &cell.params), at)).collect();
    let matched = new
        .iter()
        .enumerate()
        .filter_map(|(at, cell)| Some([*before.get(&key(&cell.variant, &cell.params))?, at]));
    matched.collect()
}

/// The cells of one variant that differ only in one axis, smallest first.
pub struct Series<'a> {
    pub axis: &'a str,
    pub sizes: Vec<f64>,
    pub cells: Vec<&'a Cell>,
    /// Where each cell stands in the record.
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
