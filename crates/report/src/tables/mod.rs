//! A lane's tables as plain text cells, ready for any renderer.

mod columns;
mod curve;
mod ledger;
mod slopes;
mod stages;

use evidence_analysis::metric::Metric;
use evidence_analysis::{Cell, LaneResult, words};
use evidence_harness::{Params, Table as Spec, TableKind, Tables, Value};
use itertools::Itertools;

pub(crate) use columns::{Scale, compared};

/// Stands where nothing was measured.
pub const ABSENT: &str = "–";

#[derive(Default)]
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    /// Shown below the table.
    pub notes: Vec<String>,
}

pub struct Column {
    pub header: String,
    /// Figures align to the right.
    pub is_figure: bool,
    pub cells: Vec<String>,
}

impl Column {
    pub fn text(header: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self { header: header.into(), is_figure: false, cells: cells.into_iter().collect() }
    }

    pub fn figures(header: &str, cells: impl IntoIterator<Item = Option<String>>) -> Self {
        let cells = cells.into_iter().map(|cell| cell.unwrap_or_else(|| ABSENT.into()));
        Self { is_figure: true, ..Self::text(header, cells) }
    }

    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell == ABSENT || cell.is_empty())
    }
}

impl Table {
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (&Column, &String)>> {
        let height = self.columns.first().map_or(0, |column| column.cells.len());
        (0..height)
            .map(move |row| self.columns.iter().map(move |column| (column, &column.cells[row])))
    }

    /// Adds a column for each axis that varies between rows, and a note for those that do not.
    pub(crate) fn add_axes(&mut self, rows: &[&Params]) {
        let mut constant = Params::new();
        for axis in rows.iter().flat_map(|params| params.keys()).unique() {
            let values = || rows.iter().map(|params| params.get(axis));
            match values().all_equal_value() {
                Ok(Some(value)) => drop(constant.insert(axis.clone(), value.clone())),
                _ => self.columns.push(Column {
                    is_figure: values().flatten().all(|value| value.as_f64().is_some()),
                    ..Column::figures(axis, values().map(|value| value.map(axis_value)))
                }),
            }
        }
        if !constant.is_empty() {
            self.notes.push(format!("At {}.", words::point(&constant)));
        }
    }

    /// Adds the columns that have anything in them, and tells whether there were any.
    pub(crate) fn add_measured(&mut self, columns: impl IntoIterator<Item = Column>) -> bool {
        let before = self.columns.len();
        self.columns.extend(columns.into_iter().filter(|column| !column.is_blank()));
        self.columns.len() > before
    }
}

pub(crate) fn axis_value(value: &Value) -> String {
    match value {
        Value::Int(whole @ 0..) => words::count(*whole as u64),
        other => other.to_string(),
    }
}

/// The lane's own tables, or the defaults where it has none.
pub fn specs(result: &LaneResult) -> Tables {
    if !result.rules.tables.is_empty() {
        return result.rules.tables.clone();
    }
    let kinds = [
        ("results", TableKind::Ledger),
        ("stages", TableKind::Stages),
        ("slopes", TableKind::Slopes),
    ];
    kinds.into_iter().map(|(name, kind)| (name.into(), Spec::new(kind))).collect()
}

/// Every table that has something to show.
pub fn all(result: &LaneResult) -> Vec<Table> {
    let tables =
        specs(result).iter().filter_map(|(name, spec)| build(result, name, spec)).collect_vec();
    // A selection can leave out all that the lane's own tables show.
    if tables.is_empty() { overview(result).into_iter().collect() } else { tables }
}

/// Every cell with its main figures.
pub fn overview(result: &LaneResult) -> Option<Table> {
    build(result, "results", &Spec::new(TableKind::Ledger))
}

/// Every cell with every counter.
pub fn counters(result: &LaneResult) -> Option<Table> {
    let names =
        result.cells.iter().flat_map(|cell| cell.counters.keys()).unique().cloned().collect_vec();
    let spec = Some(Spec { columns: names, ..Spec::new(TableKind::Ledger) })
        .filter(|it| !it.columns.is_empty());
    build(result, "counters", &spec?)
}

/// None where the result has nothing for this table.
pub fn build(result: &LaneResult, name: &str, spec: &Spec) -> Option<Table> {
    let table = match spec.kind {
        TableKind::Curve => curve::build(result, spec),
        TableKind::Ledger => ledger::build(result, spec),
        TableKind::Stages => stages::build(result, spec),
        TableKind::Slopes => slopes::build(result, spec),
    };
    table.map(|table| Table { name: name.into(), ..table })
}

/// The cells that a table shows, point by point, with its variants in its order.
fn points<'a>(result: &'a LaneResult, spec: &Spec) -> Vec<Vec<&'a Cell>> {
    let rank = |cell: &Cell| spec.variants.iter().position(|name| *name == cell.variant);
    let shown = |cell: &&Cell| {
        (spec.variants.is_empty() || rank(cell).is_some())
            && spec.filter.matches(&cell.variant, &cell.params)
    };
    let points = evidence_analysis::grid::points(&result.cells).into_iter().map(|point| {
        let cells = point.into_iter().map(|index| &result.cells[index]).filter(shown);
        cells.sorted_by_key(|cell| rank(cell)).collect_vec()
    });
    points.filter(|point| !point.is_empty()).collect()
}

/// The counters that a reader most wants: those that the lane names, then those its workers report.
pub(crate) fn main_counters(result: &LaneResult) -> Vec<&str> {
    let details = result.cells.iter().flat_map(|cell| &cell.counter_details);
    let tracked = details.filter(|(name, it)| result.rules.tracks(name, it.source)).map(|it| it.0);
    let named = result
        .rules
        .named()
        .filter(|name| result.cells.iter().any(|it| it.counters.contains_key(*name)));
    named
        .chain(tracked)
        .map(String::as_str)
        .filter(|name| Metric::named(name).is_counter())
        .unique()
        .collect()
}

fn columns_or<'a>(spec: &'a Spec, defaults: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    match spec.columns.is_empty() {
        true => defaults.into_iter().collect(),
        false => spec.columns.iter().map(String::as_str).collect(),
    }
}
