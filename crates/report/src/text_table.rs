//! A table as plain text cells, ready for any renderer.

use evidence_harness::{Params, Value};
use evidence_model::words;
use itertools::Itertools;

/// Stands where nothing was measured.
pub const ABSENT: &str = "–";

#[derive(Default)]
pub struct TextTable {
    pub name: String,
    pub columns: Vec<TextColumn>,
    /// Shown below the table.
    pub notes: Vec<String>,
}

pub struct TextColumn {
    pub header: String,
    /// Figures align to the right.
    pub is_figure: bool,
    pub cells: Vec<String>,
}

impl TextColumn {
    pub fn text(header: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self { header: header.into(), is_figure: false, cells: cells.into_iter().collect() }
    }

    pub fn figures(header: &str, cells: impl IntoIterator<Item = Option<String>>) -> Self {
        let cells = cells.into_iter().map(|cell| cell.unwrap_or_else(|| ABSENT.into()));
        Self { is_figure: true, ..Self::text(header, cells) }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell == ABSENT || cell.is_empty())
    }
}

impl TextTable {
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (&TextColumn, &String)>> {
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
                _ => self.columns.push(TextColumn {
                    is_figure: values().flatten().all(|value| value.as_f64().is_some()),
                    ..TextColumn::figures(axis, values().map(|value| value.map(axis_value)))
                }),
            }
        }
        if !constant.is_empty() {
            self.notes.push(format!("At {}.", words::point(&constant)));
        }
    }

    /// Adds the columns that have anything in them, and tells whether there were any.
    pub(crate) fn add_measured(&mut self, columns: impl IntoIterator<Item = TextColumn>) -> bool {
        let before = self.columns.len();
        self.columns.extend(columns.into_iter().filter(|column| !column.is_blank()));
        self.columns.len() > before
    }
}

fn axis_value(value: &Value) -> String {
    match value {
        Value::Int(whole @ 0..) => words::count(*whole as u64),
        other => other.to_string(),
    }
}
