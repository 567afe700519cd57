//! Finding the names in tables and tolerances that stand for nothing. A program may report a
//! counter under any name, so a misspelt one shows only once the lane has run.

use evidence_harness::TableKind;
use evidence_model::metric::catalogue;
use evidence_model::rules::Column;
use evidence_model::words::{likely_misspelling_of, suggest};
use evidence_model::{Cell, Checked, Problem, Record, Rules};
use indexmap::IndexSet;

/// Refuses a column or a tolerance whose name is neither built in nor reported by any cell.
pub fn check_counters(record: &Record, rules: &Rules) -> Checked {
    if !record.cells.iter().all(Cell::is_ok) {
        return Ok(());
    }
    let of_cells =
        record.cells.iter().flat_map(|it| it.counters.keys().chain(it.absent_counters.keys()));
    let mut known: IndexSet<&str> = of_cells.chain(&rules.counters).map(String::as_str).collect();
    known.extend(catalogue::names().map(|name| -> &str { name }));
    let unknown = |kind: &str, name: &str, known: &IndexSet<&str>| {
        // A cell that the selection left out may report it, so then only a near miss is refused.
        let is_wrong = !known.contains(name)
            && (record.selection.is_whole()
                || likely_misspelling_of(name, known.iter().copied()).is_some());
        is_wrong.then(|| {
            format!(
                "there is no {kind} `{name}`; {} (if it is a counter of your own that stayed at \
                 zero, report it with 0)",
                suggest(name, known)
            )
        })
    };
    for name in rules.tolerance.keys() {
        if let Some(message) = unknown("metric", name, &known) {
            return Err(Problem::at(&["tolerance", name], message));
        }
    }
    let derived = Column::DERIVED;
    known.extend(derived.iter().map(Column::name));
    for (table, name) in named_columns(rules, |kind| kind != TableKind::Stages) {
        if let Some(message) = unknown("column", name, &known) {
            return Err(Problem::at(&["tables", table, "columns"], message));
        }
    }
    Ok(())
}

/// Refuses a column of a stages table that is a near miss of a stage in `recorded`. Any other name
/// may be a stage that these samples happened not to enter.
pub fn check_stages(recorded: &IndexSet<&str>, rules: &Rules) -> Checked {
    let columns: Vec<_> = named_columns(rules, |kind| kind == TableKind::Stages).collect();
    // A stage that has a column of its own is not what another column was meant to be.
    let unshown =
        || recorded.iter().copied().filter(|it| columns.iter().all(|(_, name)| name != it));
    for (table, name) in columns.iter().filter(|(_, name)| !recorded.contains(name)) {
        if let Some(near) = likely_misspelling_of(name, unshown()) {
            let message = format!("there is no stage `{name}`; did you mean `{near}`?");
            return Err(Problem::at(&["tables", table, "columns"], message));
        }
    }
    Ok(())
}

/// The columns that are not built in, each with the name of its table.
fn named_columns(
    rules: &Rules,
    is_wanted: impl Fn(TableKind) -> bool,
) -> impl Iterator<Item = (&str, &str)> {
    let tables = rules.tables.iter().filter(move |(_, table)| is_wanted(table.kind));
    tables.flat_map(|(table_name, table)| {
        let named = table.columns.iter().filter(|column| matches!(column, Column::Named(_)));
        named.map(move |column| (table_name.as_str(), column.name()))
    })
}
