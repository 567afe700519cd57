//! A row for each fitted slope.

use evidence_analysis::metric::TIME;
use evidence_analysis::words::{exponent, name_of, span};
use evidence_analysis::{LaneResult, Slope};
use evidence_harness::Table as Spec;
use evidence_harness::spec::VARIANT;
use itertools::Itertools;

use super::{Column, Table, columns_or, main_counters};

pub(super) fn build(result: &LaneResult, spec: &Spec) -> Option<Table> {
    let metrics =
        columns_or(spec, [TIME].into_iter().chain(main_counters(result).into_iter().take(3)));
    let shown = |slope: &&Slope| {
        metrics
            .iter()
            .any(|name| *name == slope.metric || (*name == "time.p50" && slope.metric == TIME))
            && (spec.variants.is_empty() || spec.variants.contains(&slope.variant))
            && spec.filter.allows(VARIANT, &slope.variant.as_str().into())
            && slope.params.iter().all(|(axis, value)| spec.filter.allows(axis, value))
    };
    let slopes = result.slopes.iter().filter(shown).collect_vec();
    let mut table = Table::default();
    table.add_axes(&slopes.iter().map(|slope| &slope.params).collect_vec());
    let text = |header, cell: &dyn Fn(&Slope) -> String| {
        Column::text(header, slopes.iter().map(|it| cell(it)))
    };
    let figures = |header, cell: &dyn Fn(&Slope) -> Option<String>| {
        Column::figures(header, slopes.iter().map(|it| cell(it)))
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
            it.ci.filter(|_| it.metric == TIME).map(|ci| span(ci, exponent))
        }),
        figures("net", &|it| it.net.as_ref().map(|net| exponent(net.exponent))),
        text("segments", &|it| it.segments.iter().map(|segment| exponent(segment.slope)).join(" ")),
        text("class", &|it| name_of(&it.class)),
    ]);
    has_figures.then_some(table)
}
