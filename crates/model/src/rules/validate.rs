//! What rules must satisfy beyond their types, whether they come from a lane file, a worker or
//! the command line.

use evidence_harness::spec::{Filter, Limit, Selector, VARIANT};
use evidence_harness::{Axes, Gate, Params, TableKind, Value};
use itertools::Itertools;

use super::column::Column;
use super::set::Rules;
use super::table::TableRule;
use crate::formula::{Dimension, Formula};
use crate::grid::{MAX_CELLS, sweep_size};
use crate::lane::{FIXED_NAMES, is_identifier};
use crate::metric::catalogue::check_name;
use crate::metric::{Figure, Metric, Precision, Unit};
use crate::problem::{Checked, Problem, require};
use crate::verdict::{ACCEPTED_COUNTS, SAME_ANSWER};
use crate::words::{count, name_of, suggest};

/// Every rule of a lane file.
pub fn all(rules: &Rules) -> Checked {
    require(!rules.variants.is_empty(), &["variants"], || {
        "a lane needs a variant; add [variants.NAME] with a `command` or a `worker`".into()
    })?;
    axes(&rules.axes, rules.variants.len()).map_err(|problem| problem.under(&["axes"]))?;
    rules.sizes.iter().flatten().try_for_each(|axis| known_axis(axis, rules, &["sizes"]))?;
    filter(&rules.check, rules).map_err(|problem| problem.under(&["check"]))?;
    for (name, variant) in &rules.variants {
        variant_filter(&variant.filter, rules).map_err(|it| it.under(&["variants", name]))?;
    }
    for (name, each) in &rules.gates {
        require(
            ![SAME_ANSWER, ACCEPTED_COUNTS].contains(&name.as_str()),
            &["gates", name],
            || format!("`{name}` is a built-in gate; give this one another name"),
        )?;
        let checked = filter(&each.filter, rules).and_then(|()| gate(each, rules));
        checked.map_err(|problem| problem.under(&["gates", name]))?;
    }
    for name in &rules.counters {
        require(
            check_name(name).is_ok() && Figure::named(name).is_none(),
            &["counters", name],
            || format!("`{name}` is the name of a figure; give the counter another"),
        )?;
    }
    for name in rules.tolerance.keys() {
        check_name(name).map_err(|why| Problem::at(&["tolerance", name], why))?;
        require(!Metric::from_catalogue(name).is_sampled(), &["tolerance", name], || {
            format!("`{name}` is judged by its interval; for times, use --margin instead")
        })?;
    }
    for (name, each) in &rules.tables {
        table(each, rules).map_err(|problem| problem.under(&["tables", name]))?;
    }
    Ok(())
}

fn variant_filter(conditions: &Filter, rules: &Rules) -> Checked {
    filter(conditions, rules)?;
    for (axis, selector) in &conditions.0 {
        let runs =
            rules.axes.get(axis).is_none_or(|values| values.iter().any(|it| selector.admits(it)));
        require(runs, &["where", axis], || {
            format!("no value of `{axis}` meets this, so the variant would never run; correct it")
        })?;
    }
    Ok(())
}

fn table(table: &TableRule, rules: &Rules) -> Checked {
    filter(&table.filter, rules)?;
    table.variants.iter().try_for_each(|name| known_variant(name, rules, &["variants"]))?;
    columns(table)?;
    let exponent = table.extrapolate.is_none_or(|exponent| (0.0..=6.0).contains(&exponent));
    require(exponent, &["extrapolate"], || "give an exponent from 0 to 6, such as 1".into())
}

/// Refuses a column that this kind of table could only leave blank.
pub fn columns(table: &TableRule) -> Checked {
    for column in &table.columns {
        let fits = match (table.kind, column) {
            (TableKind::Stages, _) => true,
            (_, Column::Figure(Figure::InstructionRatio)) => {
                let advice = "only a gate can use this ratio; show `cpu.instructions` instead";
                return Err(Problem::at(&["columns"], advice));
            }
            (_, Column::Named(name)) => {
                check_name(name).map(|()| true).map_err(|why| Problem::at(&["columns"], why))?
            }
            (TableKind::Ledger, _) => true,
            (TableKind::Curve, _) => !matches!(column, Column::Range | Column::Disjoint),
            (TableKind::Slopes, _) => matches!(column, Column::Figure(Figure::Time | Figure::P50)),
        };
        require(fits, &["columns"], || {
            let (name, kind) = (column.name(), name_of(&table.kind));
            format!("a `{kind}` table cannot show `{name}`; remove it, or show it in a `ledger`")
        })?;
    }
    Ok(())
}

/// The points that a subject lists for itself. Each needs a value for every axis of the lane.
pub fn cases(cases: &[Params], rules: &Rules) -> Checked {
    require((1..=MAX_CELLS).contains(&cases.len()), &[], || {
        format!("it lists {} cases; list from 1 to {}", cases.len(), count(MAX_CELLS as u64))
    })?;
    for case in cases {
        case.keys().try_for_each(|axis| known_axis(axis, rules, &[]))?;
        if let Some(axis) = rules.axes.keys().find(|axis| !case.contains_key(*axis)) {
            return Err(Problem::at(
                &[],
                format!("a case has no value for the axis `{axis}`; add one"),
            ));
        }
    }
    require(cases.iter().map(|case| crate::grid::key("", case)).all_unique(), &[], || {
        "it lists one case twice; remove one".into()
    })
}

/// A gate from any source: the file, a worker or `--gate`.
pub fn gate(gate: &Gate, rules: &Rules) -> Checked {
    check_name(&gate.metric).map_err(|why| Problem::at(&["metric"], why))?;
    let metric = Metric::from_catalogue(&gate.metric);
    let is_ratio = metric.declared.unit == Unit::Ratio;
    let has_range = gate.min.is_some() || gate.max.is_some();
    require(gate.equals.is_some() != has_range, &[], || {
        "a gate needs `equals`, or else `min`, `max` or both".into()
    })?;
    require(
        gate.equals.is_none() || metric.declared.precision == Precision::Exact,
        &["equals"],
        || format!("`{}` is never exact; give it an upper or a lower limit", gate.metric),
    )?;
    match &gate.slope_over {
        Some(axis) => {
            known_axis(axis, rules, &["slope_over"])?;
            require(
                rules.sizes.as_ref().is_none_or(|it| it.contains(axis)),
                &["slope_over"],
                || format!("`{axis}` is not among the lane's `sizes`; add it there"),
            )?;
            require(!is_ratio, &["metric"], || {
                "a ratio has no slope; use `time` or `cpu.instructions`".into()
            })?;
        }
        None => require(metric.figure != Some(Figure::Time), &["metric"], || {
            "name a figure such as `time.p50`, or add `slope_over`".into()
        })?,
    }
    let mut constants = Vec::new();
    for (key, limit) in [("equals", &gate.equals), ("min", &gate.min), ("max", &gate.max)] {
        let Some(limit) = limit else { continue };
        let formula = formula(limit, gate, metric).map_err(|why| Problem::at(&[key], why))?;
        for axis in formula.axes() {
            known_axis(axis, rules, &[key])?;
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
    let is_plain = gate.slope_over.is_some() || metric.declared.unit == Unit::Ratio;
    let is_time = metric.declared.unit == Unit::Nanoseconds;
    let advice = match formula.dimension {
        Some(_) if is_plain => "a slope or a ratio has no unit; write a plain number",
        _ if is_plain => return Ok(formula),
        None | Some(Dimension::Bytes) if is_time => "a time needs its unit, as in \"10ms\"",
        Some(Dimension::Time) if !is_time => {
            "a limit with a unit of time needs a figure such as `time.p50`"
        }
        _ => return Ok(formula),
    };
    Err(format!("`{limit}` cannot be a limit for `{}`: {advice}", gate.metric))
}

pub fn axes(axes: &Axes, variants: usize) -> Checked {
    let size = sweep_size(axes, variants);
    require(size <= MAX_CELLS as u128, &[], || {
        let (size, limit) = (count(size.try_into().unwrap_or(u64::MAX)), count(MAX_CELLS as u64));
        format!(
            "this sweep has {size} cells, and the limit is {limit}; use fewer values or split the lane"
        )
    })?;
    for (axis, values) in axes {
        let refuse = |message: String| Err(Problem::at(&[axis], message));
        if !is_identifier(axis) {
            return refuse(format!("the axis `{axis}` needs a name of letters, digits and `_`"));
        }
        if axis == VARIANT || FIXED_NAMES.contains(&axis.as_str()) {
            return refuse(format!("`{axis}` already has a meaning; give the axis another name"));
        }
        if values.is_empty() {
            return refuse(format!("the axis `{axis}` needs at least one value"));
        }
        if values.iter().any(|value| matches!(value, Value::Float(number) if !number.is_finite())) {
            return refuse(format!("the axis `{axis}` may hold only finite numbers"));
        }
        if let Some(value) = values.iter().duplicates().next() {
            return refuse(format!("the axis `{axis}` has the value {value} twice; remove one"));
        }
    }
    Ok(())
}

fn known_variant(name: &str, rules: &Rules, keys: &[&str]) -> Checked {
    require(rules.variants.contains_key(name), keys, || {
        format!("there is no variant `{name}`; {}", suggest(name, rules.variants.keys()))
    })
}

fn known_axis(name: &str, rules: &Rules, keys: &[&str]) -> Checked {
    require(rules.axes.contains_key(name), keys, || {
        format!("there is no axis `{name}`; {}", suggest(name, rules.axes.keys()))
    })
}

fn filter(filter: &Filter, rules: &Rules) -> Checked {
    for (key, selector) in &filter.0 {
        let keys = ["where", key];
        if key == VARIANT {
            selector
                .values()
                .iter()
                .try_for_each(|it| known_variant(&it.to_string(), rules, &keys))?;
            continue;
        }
        require(rules.axes.contains_key(key), &keys, || {
            let known = rules.axes.keys().map(String::as_str).chain([VARIANT]);
            format!("there is no axis `{key}`; {}", suggest(key, known))
        })?;
        if let Selector::Within(range) = selector {
            require(range.min.iter().chain(&range.max).all(|end| end.is_finite()), &keys, || {
                "a range's ends must be finite; leave out an end that is open".into()
            })?;
        }
    }
    Ok(())
}
