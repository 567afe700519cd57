//! The pieces of the HTML page that results and comparisons share.

use std::cmp::Reverse;

use evidence_model::words::name_of;
use evidence_model::{Audience, GateResult};
use itertools::Itertools;
use maud::{Markup, html};

use crate::text_table::TextTable;
use crate::verdict;

pub(crate) fn gate_list(gates: Vec<&GateResult>) -> Markup {
    html! { .card { @for gate in gates.into_iter().sorted_by_key(|gate| Reverse(gate.status)) {
        div class={ "gate " (name_of(&gate.status)) } {
            b { (name_of(&gate.status)) }
            span { (gate.name) " " code { (gate.rule) } }
            @if !gate.findings.is_empty() { pre { (verdict::finding_lines(gate, Audience::File).join("\n")) } }
        }
    } } }
}

pub(crate) fn table(table: &TextTable) -> Markup {
    html! {
        .card { table {
            thead { tr { @for column in &table.columns { th.figure[column.is_figure] { (column.header) } } } }
            tbody { @for row in table.rows() { tr { @for (column, cell) in row { td.figure[column.is_figure] { (cell) } } } } }
        } }
        @for note in &table.notes { p.faint { (note) } }
    }
}
