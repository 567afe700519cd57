//! A row for each fitted slope.

use evidence_harness::spec::VARIANT;
use evidence_model::metric::Figure;
use evidence_model::rules::{Column, TableRule};
use evidence_model::words::{exponent, name_of, span};
use evidence_model::{LaneResult, Slope};
use itertools::Itertools;

use super::sources::main_counters;
use crate::text_table::{TextColumn, TextTable};

pub(super) fn build(result: &LaneResult, rule: &TableRule) -> Option<TextTable> {
    let columns = rule.columns_or(
        [Column::Figure(Figure::Time)].into_iter().chain(main_counters(result).take(3)),
    );
    let metrics = columns.iter().map(|column| result.metric(column.name())).collect_vec();
    let shown = |slope: &&Slope| {
        let fitted = result.metric(&slope.metric);
        metrics.iter().any(|metric| metric.reads_like(fitted))
            && rule.shows_variant(&slope.variant)
            && rule.filter.allows(VARIANT, &slope.variant.as_str().into())
            && slope.params.iter().all(|(axis, value)| rule.filter.allows(axis, value))
    };
    let slopes = result.verdicts.slopes.iter().filter(shown).collect_vec();
    let mut table = TextTable::default();
    table.add_axes(&slopes.iter().map(|slope| &slope.params).collect_vec());
    let text = |header, cell: &dyn Fn(&Slope) -> String| {
        TextColumn::text(header, slopes.iter().map(|it| cell(it)))
    };
    let figures = |header, cell: &dyn Fn(&Slope) -> Option<String>| {
        TextColumn::figures(header, slopes.iter().map(|it| cell(it)))
    };
    table.columns.extend([
        text("variant", &|it| it.variant.clone()),
        text("metric", &|it| it.metric.clone()),
    ]);
    match slopes.iter().map(|slope| &slope.axis).all_equal_value() {
        Ok(axis) => table
            .notes
            .push(format!("Log-log slopes over {axis}. Net is the exponent net of fixed cost.")),
        Err(_) => table.columns.push(text("over", &|it| it.axis.clone())),
    }
    let has_figures = table.add_measured([
        figures("slope", &|it| Some(exponent(it.slope))),
        figures("95% interval", &|it| {
            it.ci.filter(|_| result.metric(&it.metric).is_sampled()).map(|ci| span(ci, exponent))
        }),
        figures("net", &|it| it.net.as_ref().map(|net| exponent(net.exponent))),
        text("segments", &|it| it.segments.iter().map(|segment| exponent(segment.slope)).join(" ")),
        text("class", &|it| name_of(&it.class)),
    ]);
    has_figures.then_some(table)
}
