//! A metric against an axis on log-log scales, with each variant's fit and its gate's envelope.

use evidence_harness::spec::Limit;
use evidence_model::formula::Formula;
use evidence_model::grid::{Series, series};
use evidence_model::metric::{Figure, Metric};
use evidence_model::power_law::{MIN_SIZES, PowerLaw};
use evidence_model::rules::TableRule;
use evidence_model::{Growth, LaneResult, words};
use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Markup, html};

use super::frame::{WIDTH, colour, frame, shorten};
use super::scale::LogScale;

const LEFT: f64 = 68.0;
const RIGHT: f64 = WIDTH - 22.0;
const TOP: f64 = 32.0;
const BOTTOM: f64 = 222.0;

pub struct Curve<'a> {
    result: &'a LaneResult,
    metric: Metric<'a>,
    /// Each variant's cells, with the metric at each.
    lines: Vec<(Series<'a>, Vec<f64>)>,
}

/// A curve of time, and of each counter with a slope gate, for each value of the other axes.
/// A table narrows them to its variants and cells.
pub fn curves<'a>(result: &'a LaneResult, table: Option<&TableRule>) -> Vec<Curve<'a>> {
    let gated = result.rules.gates.values().filter(|gate| gate.slope_over.is_some());
    let gated = gated.map(|gate| result.metric(&gate.metric));
    let time = Metric::from(Figure::Time);
    let metrics = [time].into_iter().chain(gated.filter(|metric| !metric.reads_like(time)));
    let filter = table.map(|it| it.filter.clone()).unwrap_or_default();
    let is_shown = |variant: &str| table.is_none_or(|table| table.shows_variant(variant));
    let mut curves: IndexMap<_, Curve> = IndexMap::new();
    for (metric, axis) in
        metrics.unique_by(|it| it.name).cartesian_product(result.rules.size_axes().collect_vec())
    {
        for series in series(&result.record.cells, axis, &filter)
            .into_iter()
            .filter(|it| it.sizes.len() > 1 && is_shown(it.variant()))
        {
            let values = series.cells.iter().map(|cell| metric.of(cell).filter(|it| *it > 0.0));
            if let Some(values) = values.collect::<Option<Vec<f64>>>() {
                let curve = curves.entry((metric.name, axis, words::point(&series.params())));
                curve
                    .or_insert(Curve { result, metric, lines: Vec::new() })
                    .lines
                    .push((series, values));
            }
        }
    }
    curves.into_values().collect()
}

impl Curve<'_> {
    /// A whole SVG file.
    pub fn file(&self) -> String {
        self.draw(true).into_string() + "\n"
    }

    pub(crate) fn draw(&self, alone: bool) -> Markup {
        let (first, metric) = (&self.lines[0].0, self.metric);
        let x = LogScale::around(
            self.lines.iter().flat_map(|(series, _)| series.sizes.clone()),
            [LEFT, RIGHT],
        );
        let values = self
            .lines
            .iter()
            .flat_map(|(_, values)| values.iter().flat_map(|it| [it / 1.3, it * 1.3]));
        let y = LogScale::around(values, [BOTTOM, TOP]);
        let sizes = self
            .lines
            .iter()
            .flat_map(|(series, _)| series.sizes.clone())
            .sorted_by(f64::total_cmp)
            .dedup();
        let spaced =
            sizes.coalesce(|a, b| if x.at(b) - x.at(a) < 48.0 { Ok(a) } else { Err((a, b)) });
        let name = if self.is_time() { "Median time" } else { self.metric.name };
        let title = format!("{name} against {}", first.axis);
        let shaded = self.lines.iter().any(|(series, _)| self.envelope(series).is_some());
        let legend = |row: usize| BOTTOM + 52.0 + 17.0 * row as f64;
        frame(
            &title,
            legend(self.lines.len()) + 12.0,
            alone,
            html! {
                @for tick in y.ticks(7) {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y.at(tick)) y2=(y.at(tick)) {}
                    text x=(LEFT - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { (metric.show(tick)) }
                }
                @for size in spaced {
                    line.grid x1=(x.at(size)) x2=(x.at(size)) y1=(TOP) y2=(BOTTOM) {}
                    text x=(x.at(size)) y=(BOTTOM + 15.0) text-anchor="middle" { (words::exact(size)) }
                }
                text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 31.0) text-anchor="middle" {
                    (first.axis) @if !first.params().is_empty() { ", at " (shorten(&words::point(&first.params()), 56)) }
                }
                // An inner viewport clips the envelopes to the plot.
                svg x=(LEFT) y=(TOP) width=(RIGHT - LEFT) height=(BOTTOM - TOP) viewBox={ (LEFT) " " (TOP) " " (RIGHT - LEFT) " " (BOTTOM - TOP) } {
                    @for (series, values) in &self.lines { (self.variant(series, values, x, y)) }
                }
                @for (row, (series, values)) in self.lines.iter().enumerate() {
                    g class=(colour(self.result, series.variant())) { circle.dot cx="16" cy=(legend(row) - 4.0) r="4" {} }
                    text.name x="26" y=(legend(row)) { (shorten(series.variant(), 32)) }
                    text x=(RIGHT) y=(legend(row)) text-anchor="end" { (self.reading(series, values)) }
                }
                text x="10" y=(legend(self.lines.len()) + 2.0) {
                    "Dashed: the log-log fit." @if shaded { " Shaded: the growth that the gate allows." }
                }
            },
        )
    }

    fn is_time(&self) -> bool {
        self.metric.figure == Some(Figure::Time)
    }

    fn variant(&self, series: &Series, values: &[f64], x: LogScale, y: LogScale) -> Markup {
        let (from, to) = (series.sizes[0], series.sizes[values.len() - 1]);
        let place = |size: f64, value: f64| format!("{},{}", x.at(size), y.at(value));
        let fit = PowerLaw::through(&series.sizes, values);
        html! {
            g class=(colour(self.result, series.variant())) {
                @if let Some(slopes) = self.envelope(series) {
                    @let ends = slopes.map(|slope| place(to, values[0] * (to / from).powf(slope)));
                    polygon.band points={ (place(from, values[0])) " " (ends.join(" ")) } {}
                }
                @if values.len() >= MIN_SIZES {
                    polyline.fit points={ (place(from, fit.at(from))) " " (place(to, fit.at(to))) } {}
                }
                polyline.stroke points=(series.sizes.iter().zip(values).map(|(size, value)| place(*size, *value)).join(" ")) {}
                @for ((size, value), cell) in series.sizes.iter().zip(values).zip(&series.cells) {
                    @if let Some([low, high]) = cell.time_ns.as_ref().and_then(|it| it.p50_ci).filter(|_| self.is_time()) {
                        polyline.stroke points={ (place(*size, low.max(1e-3))) " " (place(*size, high)) } {}
                    }
                    circle.dot cx=(x.at(*size)) cy=(y.at(*value)) r="3.2" {
                        title { (crate::plain::plain(&cell.name())) ": " (self.metric.show(*value)) }
                    }
                }
            }
        }
    }

    /// The least and greatest slope that a gate allows this series.
    fn envelope(&self, series: &Series) -> Option<[f64; 2]> {
        let cell = series.cells[0];
        let gate = self.result.rules.gates.values().find(|gate| {
            self.result.metric(&gate.metric).reads_like(self.metric)
                && gate.slope_over.as_deref() == Some(series.axis)
                && gate.filter.matches(&cell.variant, &cell.params)
        })?;
        let value = |limit: &Option<Limit>| {
            Formula::of(limit.as_ref().or(gate.equals.as_ref())?).ok()?.at(&cell.params).ok()
        };
        Some(
            [value(&gate.min).unwrap_or(0.0), value(&gate.max).unwrap_or(6.0)]
                .map(|slope| slope.clamp(-6.0, 6.0)),
        )
    }

    fn reading(&self, series: &Series, values: &[f64]) -> String {
        if values.len() < MIN_SIZES {
            return "too few sizes for a slope".into();
        }
        let slope = PowerLaw::through(&series.sizes, values).slope;
        // The stored fit also knows the exponent net of fixed cost, which its class follows.
        let stored = self.result.verdicts.slopes.iter().find(|it| {
            (it.slope, it.axis.as_str(), it.variant.as_str())
                == (slope, series.axis, series.variant())
        });
        let class = stored.map_or(Growth::of(slope), |it| it.class);
        let net = stored.and_then(|it| it.net.as_ref()).filter(|_| class != Growth::of(slope));
        let net = net.map(|net| format!(", net {}", words::exponent(net.exponent)));
        format!(
            "slope {}{}, {}",
            words::exponent(slope),
            net.unwrap_or_default(),
            words::name_of(&class)
        )
    }
}
