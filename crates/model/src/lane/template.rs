//! Text with placeholders such as `{scratch}`.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::words::suggest;

pub const ROOT: &str = "root";
pub const PORT: &str = "port";
/// The placeholders besides the axes.
pub const FIXED_NAMES: [&str; 6] = [ROOT, "scratch", "seed", "cell", "evidence", PORT];
/// A build runs once for all cells, so it may use only these.
pub const BUILD_NAMES: [&str; 3] = [ROOT, "seed", "evidence"];

/// `${name}` belongs to a shell, and `{{name}}` stands for the text `{name}`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[A-Za-z_][A-Za-z0-9_]*";
    Regex::new(&format!(r"\$\{{{name}\}}|\{{(?<literal>\{{{name}\}})\}}|\{{(?<name>{name})\}}"))
        .expect("a valid pattern")
});

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Doubles the braces of each `{name}` for which `is_text` holds, so that it is not filled in.
pub fn escape_placeholders(text: &str, is_text: impl Fn(&str) -> bool) -> String {
    let escape = |found: &Captures| match found.name("name") {
        Some(name) if is_text(name.as_str()) => format!("{{{}}}", &found[0]),
        _ => found[0].into(),
    };
    PLACEHOLDER.replace_all(text, escape).into()
}

/// The value of each placeholder.
#[derive(Clone, Default)]
pub struct Placeholders(IndexMap<String, String>);

impl<K: Into<String>, V: ToString> FromIterator<(K, V)> for Placeholders {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.to_string())).collect())
    }
}

impl Placeholders {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Part {
    Text(String),
    Placeholder(String),
}

impl Template {
    /// Refuses a placeholder that is not among `known`.
    pub fn parse(text: &str, known: &[&str]) -> Result<Self, String> {
        if text.contains('\0') {
            return Err("a command cannot hold a NUL character; remove it".into());
        }
        let (mut parts, mut done) = (Vec::new(), 0);
        // Most words have no brace, and compiling the pattern would be most of a short command.
        let matches = text.contains('{').then(|| PLACEHOLDER.captures_iter(text));
        for found in matches.into_iter().flatten() {
            let whole = found.get_match();
            parts.push(Part::Text(text[done..whole.start()].into()));
            done = whole.end();
            parts.push(match found.name("name").map(|name| name.as_str()) {
                Some(name) if known.contains(&name) => Part::Placeholder(name.into()),
                Some(name) => return Err(has_no_value(name, known)),
                None => Part::Text(found.name("literal").unwrap_or(whole).as_str().into()),
            });
        }
        parts.push(Part::Text(text[done..].into()));
        Ok(Self(parts))
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Placeholder(name) if name == placeholder))
    }

    /// The text with each placeholder left as `{name}`.
    pub fn unfilled(&self) -> String {
        let spelt = self.0.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Placeholder(name) => format!("{{{name}}}"),
        });
        spelt.collect()
    }

    pub fn fill(&self, values: &Placeholders) -> Result<String, String> {
        self.fill_with(values, |_, value| value.into())
    }

    /// `spell` is given the text so far and a value, and returns what to write for that value.
    pub(super) fn fill_with(
        &self,
        Placeholders(values): &Placeholders,
        spell: fn(&str, &str) -> String,
    ) -> Result<String, String> {
        let mut filled = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => filled += text,
                Part::Placeholder(name) => {
                    let value =
                        values.get(name).ok_or_else(|| has_no_value(name, values.keys()))?;
                    filled += &spell(&filled, value);
                }
            }
        }
        Ok(filled)
    }
}

fn has_no_value<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let advice = suggest(name, known);
    format!(
        "`{{{name}}}` has no value here; {advice} (for the text itself, write `{{{{{name}}}}}`)"
    )
}
