//! Checks on gates, counters and tables.

use evidence_analysis::formula::{Dimension, Formula};
use evidence_analysis::gates::{ACCEPTED_COUNTS, SAME_ANSWER};
use evidence_analysis::metric::{Metric, TIME};
use evidence_harness::spec::{LaneSpec, Limit};
use evidence_harness::{Gate, Params};

use super::{Checked, Problem, filter, known_axis, known_variant, require};

pub(super) fn lane(spec: &LaneSpec) -> Checked {
    for (name, each) in &spec.gates {
        require(
            ![SAME_ANSWER, ACCEPTED_COUNTS].contains(&name.as_str()),
            &["gates", name],
            || format!("`{name}` is a built-in gate; give this one another name"),
        )?;
        let checked = filter(&each.filter, spec).and_then(|()| gate(each, spec));
        checked.map_err(|problem| problem.under(&["gates", name]))?;
    }
    for (name, counter) in &spec.counters {
        let on_files = counter.under.is_some() || !counter.calls.is_empty();
        require(on_files != counter.statements.is_some(), &["counters", name], || {
            "a counter needs either `calls` and `under`, or `statements`".into()
        })?;
        require(Metric::checked(name).is_ok_and(Metric::is_counter), &["counters", name], || {
            format!("`{name}` is the name of a figure; give the counter another")
        })?;
    }
    for (name, table) in &spec.tables {
        filter(&table.filter, spec).map_err(|problem| problem.under(&["tables", name]))?;
        let keys = |key| ["tables", name, key];
        table.variants.iter().try_for_each(|it| known_variant(it, spec, &keys("variants")))?;
        for column in table.columns.iter().filter(|column| *column != "time.range") {
            Metric::checked(column).map_err(|why| Problem::at(&keys("columns"), why))?;
        }
        let exponent = table.extrapolate.is_none_or(|exponent| (0.0..=6.0).contains(&exponent));
        require(exponent, &keys("extrapolate"), || {
            "give an exponent from 0 to 6, such as 1".into()
        })?;
    }
    Ok(())
}

/// A gate from any source: the file, a worker or `--gate`.
pub(crate) fn gate(gate: &Gate, spec: &LaneSpec) -> Checked {
    let metric = Metric::checked(&gate.metric).map_err(|why| Problem::at(&["metric"], why))?;
    let has_range = gate.min.is_some() || gate.max.is_some();
    require(gate.equals.is_some() != has_range, &[], || {
        "a gate needs `equals`, or else `min`, `max` or both".into()
    })?;
    require(gate.equals.is_none() || metric.is_counter(), &["equals"], || {
        format!("`{}` is never exact; give it an upper or a lower limit", gate.metric)
    })?;
    match &gate.slope_over {
        Some(axis) => {
            known_axis(axis, spec, &["slope_over"])?;
            require(metric != Metric::Ratio, &["metric"], || {
                "a ratio has no slope; use `time`".into()
            })?;
        }
        None => require(gate.metric != TIME, &["metric"], || {
            "name a figure such as `time.p50`, or add `slope_over`".into()
        })?,
    }
    let mut constants = Vec::new();
    for (key, limit) in [("equals", &gate.equals), ("min", &gate.min), ("max", &gate.max)] {
        let Some(limit) = limit else { continue };
        let formula = formula(limit, gate, metric).map_err(|why| Problem::at(&[key], why))?;
        for axis in formula.axes() {
            known_axis(axis, spec, &[key])?;
            require(gate.slope_over.as_ref() != Some(axis), &[key], || {
                format!("a slope over `{axis}` cannot have a limit that depends on it")
            })?;
        }
        if formula.axes().is_empty() {
            constants.push(formula.at(&Params::new()).map_err(|why| Problem::at(&[key], why))?);
        }
    }
    require(constants.is_sorted(), &["min"], || "`min` is above `max`; swap them".into())
}

fn formula(limit: &Limit, gate: &Gate, metric: Metric) -> Result<Formula, String> {
    if matches!(limit, Limit::Number(number) if !number.is_finite()) {
        return Err("a limit must be a finite number".into());
    }
    let formula = Formula::of(limit)?;
    let is_plain = gate.slope_over.is_some() || metric == Metric::Ratio;
    let advice = match formula.dimension {
        Some(_) if is_plain => "a slope or a ratio has no unit; write a plain number",
        _ if is_plain => return Ok(formula),
        None | Some(Dimension::Bytes) if metric.is_time() => {
            "a time needs its unit, as in \"10ms\""
        }
        Some(Dimension::Time) if !metric.is_time() => {
            "a limit with a unit of time needs a figure such as `time.p50`"
        }
        _ => return Ok(formula),
    };
    Err(format!("`{limit}` cannot be a limit for `{}`: {advice}", gate.metric))
}
