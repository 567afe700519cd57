//! Where each cell's median sample spent its time.

use evidence_model::metric::Figure;
use evidence_model::rules::{Column, TableRule};
use evidence_model::{LaneResult, StagedSample};
use itertools::Itertools;

use super::figures::Scale;
use super::sources::points;
use crate::text_table::{TextColumn, TextTable};

pub(super) fn build(result: &LaneResult, rule: &TableRule) -> Option<TextTable> {
    let cells = points(result, rule).into_iter().flatten();
    let rows = cells.filter_map(|cell| Some((cell, cell.median_sample.as_ref()?))).collect_vec();
    let recorded = rows.iter().flat_map(|(_, sample)| sample.stages_ns.keys().map(String::as_str));
    let columns = rule.columns_or(recorded.unique().map(|stage| Column::Named(stage.into())));
    let stages = columns.iter().map(Column::name).collect_vec();
    let spent = |sample: &StagedSample, stage: &str| {
        sample.stages_ns.get(stage).copied().unwrap_or(0) as f64
    };
    let scale =
        Scale::of(Figure::P50.into(), rows.iter().map(|(_, sample)| sample.total_ns as f64));
    let part = |header: &str, ns: &dyn Fn(&StagedSample) -> f64| {
        let share = |sample: &StagedSample| 100.0 * ns(sample) / sample.total_ns.max(1) as f64;
        TextColumn::figures(
            header,
            rows.iter().map(|(_, it)| Some(format!("{} {:>3.0}%", scale.show(ns(it)), share(it)))),
        )
    };
    let mut table = TextTable::default();
    table.add_axes(&rows.iter().map(|(cell, _)| &cell.params).collect_vec());
    table
        .columns
        .push(TextColumn::text("variant", rows.iter().map(|(cell, _)| cell.variant.clone())));
    table.columns.extend(stages.iter().map(|stage| part(stage, &|sample| spent(sample, stage))));
    table.columns.push(part("residual", &|sample| {
        (sample.total_ns as f64 - stages.iter().map(|stage| spent(sample, stage)).sum::<f64>())
            .max(0.0)
    }));
    table.notes.push(
        "Time and share in the median sample. The residual is all that no stage shown covers."
            .into(),
    );
    (!rows.is_empty()).then_some(table)
}
