//! A gate as one line of text, such as `time.p50 <= 10ms` or `slope of time over n <= 1.2`.

use evidence_harness::Gate;
use evidence_harness::spec::{Filter, Limit, Range, Selector};
use itertools::Itertools;

use crate::words::exact;

/// Reads the value of `--gate`.
pub fn parse(rule: &str) -> Result<Gate, String> {
    let split = ["==", "<=", ">="].into_iter().find_map(|op| Some((op, rule.split_once(op)?)));
    let Some((operator, (metric, limit))) = split else {
        return Err(format!("`{rule}` needs ==, <= or >=, as in 'time.p50 <= 10ms'"));
    };
    let gate = match metric.split_whitespace().collect_vec()[..] {
        ["slope", "of", metric, "over", axis] => Gate::on(metric).slope_over(axis),
        _ => Gate::on(metric.trim()),
    };
    let limit = Limit::from(limit.trim());
    Ok(match operator {
        "==" => gate.equals(limit),
        "<=" => gate.max(limit),
        _ => gate.min(limit),
    })
}

pub fn describe(gate: &Gate) -> String {
    let subject = match &gate.slope_over {
        Some(axis) => format!("slope of {} over {axis}", gate.metric),
        None => gate.metric.clone(),
    };
    let limits = [("==", &gate.equals), (">=", &gate.min), ("<=", &gate.max)].into_iter();
    let limits = limits.filter_map(|(op, limit)| Some(format!("{op} {}", limit.as_ref()?)));
    format!("{subject} {}{}", limits.format(" and "), conditions(&gate.filter))
}

fn conditions(filter: &Filter) -> String {
    let each = filter.0.iter().map(|(key, selector)| match selector {
        Selector::Within(Range { min, max }) => {
            let [min, max] = [min, max].map(|end| end.map(exact).unwrap_or_default());
            format!("{key}={min}..{max}")
        }
        listed => format!("{key}={}", listed.values().iter().format("|")),
    });
    if filter.is_empty() { String::new() } else { format!(" where {}", each.format(" ")) }
}
