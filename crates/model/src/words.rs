//! Numbers and names as people read them.

use evidence_harness::Params;
use itertools::Itertools;
use serde::Serialize;

/// A unit that one column or message uses for all its figures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DisplayUnit {
    size: f64,
    name: &'static str,
}

impl DisplayUnit {
    pub fn for_time(ns: f64) -> Self {
        Self::pick(ns, &[(1.0, "ns"), (1e3, "µs"), (1e6, "ms"), (1e9, "s")])
    }

    pub fn for_bytes(bytes: f64) -> Self {
        Self::pick(bytes, &[(1.0, "B"), (1e3, "kB"), (1e6, "MB"), (1e9, "GB")])
    }

    pub fn for_count(count: f64) -> Self {
        Self::pick(count, &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G")])
    }

    fn pick(value: f64, units: &[(f64, &'static str)]) -> Self {
        let (size, name) = *units.iter().rfind(|(size, _)| value >= *size).unwrap_or(&units[0]);
        Self { size, name }
    }

    pub fn number(self, value: f64) -> String {
        significant(value / self.size)
    }

    pub fn show(self, value: f64) -> String {
        format!("{} {}", self.number(value), self.name).trim_end().into()
    }
}

pub fn time(ns: f64) -> String {
    DisplayUnit::for_time(ns).show(ns)
}

pub fn bytes(bytes: f64) -> String {
    DisplayUnit::for_bytes(bytes).show(bytes)
}

/// Three significant digits, or every digit before the point.
pub fn significant(value: f64) -> String {
    let size = value.abs();
    if size >= 99.95 || size == 0.0 {
        return exact(value.round());
    }
    let decimals = (2.0 - (size * 1.0005).log10().floor()).min(9.0) as usize;
    format!("{value:.decimals$}")
}

/// A count with thousands separators.
pub fn count(count: u64) -> String {
    let digits = count.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// A count, or a limit that may have a fraction.
pub fn exact(value: f64) -> String {
    let whole = value.abs() as u64;
    match whole as f64 == value.abs() {
        true => format!("{}{}", if value < 0.0 { "-" } else { "" }, count(whole)),
        false => ((value * 1e6).round() / 1e6).to_string(),
    }
}

/// A ratio as a signed change: 1.11 reads `+11%`.
pub fn change(ratio: f64) -> String {
    let percent = (ratio - 1.0) * 100.0;
    match percent.abs() {
        size if size < 0.05 => "0.0%".into(),
        size if size < 9.95 => format!("{percent:+.1}%"),
        _ if percent < -99.9 => format!("{:+.2}%", percent.max(-99.99)),
        _ if percent < -99.0 => format!("{percent:+.1}%"),
        _ => format!("{}{}%", if percent > 0.0 { "+" } else { "" }, exact(percent.round())),
    }
}

/// A relative size that may go in either direction: 0.02 reads `±2.0%`.
pub fn either_way(share: f64) -> String {
    match share * 100.0 {
        ..0.05 => "0.0%".into(),
        percent @ ..9.95 => format!("±{percent:.1}%"),
        percent => format!("±{}%", exact(percent.round())),
    }
}

pub fn exponent(slope: f64) -> String {
    format!("{:.2}", if slope.abs() < 0.005 { 0.0 } else { slope })
}

pub fn span([low, high]: [f64; 2], show: impl Fn(f64) -> String) -> String {
    format!("{} to {}", show(low), show(high))
}

pub fn plural(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

pub fn point(params: &Params) -> String {
    params.iter().map(|(axis, value)| format!("{axis}={value}")).join(" ")
}

pub fn cell_name(variant: &str, params: &Params) -> String {
    if params.is_empty() { variant.into() } else { format!("{variant} {}", point(params)) }
}

/// The name that a status, verdict or class has in the result file.
pub fn name_of(value: &impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(Into::into))
        .unwrap_or_default()
}

/// The first few items, and how many more there are.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The known name that `typed` is probably a misspelling of.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let prefix = typed.len() > 2 && (name.starts_with(&typed) || typed.starts_with(&name));
        strsim::normalized_damerau_levenshtein(&typed, &name).max(if prefix { 0.5 } else { 0.0 })
    };
    let scored = known.into_iter().map(|name| (likeness(name), name));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// Like [`nearest`], but only for a slip of the fingers: one edit, or two in a long name. Names
/// that differ only in their digits, such as `l1_misses` and `l2_misses`, are not slips.
pub fn likely_misspelling_of<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let most_edits = typed.len() / 12 + usize::from(typed.len() > 3);
    known.into_iter().find(|name| {
        strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase())
            <= most_edits.min(2)
            && letters(typed) != letters(name)
    })
}

/// Advice for a name that is not known: the nearest one, or else the choices.
pub fn suggest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    match nearest(typed, known.iter().map(S::as_ref)) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none".into(),
        None => format!("choose from {}", some_of(known.iter().map(S::as_ref), 20)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well() {
        assert_eq!(change(1100.0 / 990.0), "+11%");
        assert_eq!([change(0.996), change(1e-6), change(25.0)], ["-0.4%", "-99.99%", "+2,400%"]);
        assert_eq!([time(990.0), time(1100.0), time(9.9996e6)], ["990 ns", "1.10 µs", "10.0 ms"]);
        assert_eq!(DisplayUnit::for_time(990.0).show(1100.0), "1,100 ns");
        assert_eq!([count(0), count(1_234_567), exact(2.5)], ["0", "1,234,567", "2.5"]);
    }

    #[test]
    fn suggests_the_nearest_name_or_lists_them() {
        assert_eq!(suggest("bacth", ["per_memory", "batch"]), "did you mean `batch`?");
        assert_eq!(suggest("zzz", ["a", "b"]), "choose from a, b");
    }
}
