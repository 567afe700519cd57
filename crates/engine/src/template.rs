//! Placeholders such as `{scratch}`, and commands written as one string.

use std::sync::LazyLock;

use evidence_analysis::words::suggest;
use evidence_harness::spec::Program;
use indexmap::IndexMap;
use regex::Regex;

pub const FIXED_NAMES: [&str; 6] = ["root", "scratch", "seed", "cell", "evidence", "port"];

/// `${name}` belongs to a shell, and `{{name}}` stands for the text `{name}`.
pub static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[A-Za-z_][A-Za-z0-9_]*";
    Regex::new(&format!(r"\$\{{{name}\}}|\{{(?<literal>\{{{name}\}})\}}|\{{(?<name>{name})\}}"))
        .expect("a valid pattern")
});

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The value of each placeholder.
#[derive(Clone, Default)]
pub struct Names(IndexMap<String, String>);

impl<K: Into<String>, V: ToString> FromIterator<(K, V)> for Names {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.to_string())).collect())
    }
}

impl Names {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    pub fn fill(&self, template: &str) -> Result<String, String> {
        self.fill_with(template, |_, value| value.into())
    }

    /// The arguments that start `program`. A filled-in value is always one piece of text: it is
    /// never split into words or read by a shell.
    pub fn words(&self, program: &Program, shell: bool) -> Result<Vec<String>, String> {
        let words = match program {
            Program::Line(script) if shell => vec!["sh".into(), "-c".into(), script.clone()],
            Program::Line(line) => split(line)?,
            Program::Words(words) => words.clone(),
        };
        let Some(first) = words.first().filter(|first| !first.is_empty()) else {
            return Err("the command is empty; name a program".into());
        };
        let is_shell = matches!(first.rsplit('/').next(), Some("sh" | "bash" | "dash" | "zsh"));
        let asks_for_script =
            |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        let script = words.iter().position(asks_for_script).filter(|_| is_shell).map(|at| at + 1);
        let filled =
            words.iter().enumerate().map(|(position, word)| match script == Some(position) {
                true => self.fill_with(word, quote_after),
                false => self.fill(word),
            });
        filled.collect()
    }

    fn fill_with(&self, template: &str, spell: fn(&str, &str) -> String) -> Result<String, String> {
        if template.contains('\0') {
            return Err("a command cannot hold a NUL character; remove it".into());
        }
        if !template.contains('{') {
            return Ok(template.into());
        }
        let (mut filled, mut done) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(template) {
            let whole = found.get_match();
            filled += &template[done..whole.start()];
            done = whole.end();
            filled += &match found.name("name").map(|name| name.as_str()) {
                Some(name) => spell(&filled, self.0.get(name).ok_or_else(|| self.unknown(name))?),
                None => found.name("literal").unwrap_or(whole).as_str().into(),
            };
        }
        Ok(filled + &template[done..])
    }

    fn unknown(&self, name: &str) -> String {
        let advice = suggest(name, self.0.keys());
        format!(
            "`{{{name}}}` has no value here; {advice} (for the text itself, write `{{{{{name}}}}}`)"
        )
    }
}

/// Each character of a shell script that is not escaped, with the quote that is open at it.
fn quoting(script: &str) -> impl Iterator<Item = (char, Option<char>)> {
    // `$(...)` starts afresh, even inside double quotes.
    let (mut open, mut outer, mut escaped, mut previous) = (None, Vec::new(), false, ' ');
    script.chars().filter_map(move |c| {
        let (at, after_dollar) = (open, std::mem::replace(&mut previous, c) == '$');
        match (c, open) {
            _ if std::mem::take(&mut escaped) => return None,
            ('\\', None | Some('"')) => escaped = true,
            ('(', None) => outer.push(None),
            ('(', Some('"')) if after_dollar => outer.push(open.take()),
            (')', None) => open = outer.pop().flatten(),
            ('\'' | '"', None) => open = Some(c),
            (_, Some(quote)) if c == quote => open = None,
            _ => {}
        }
        Some((c, at))
    })
}

/// `value`, spelt so that a shell which has read `before` takes it as plain text.
fn quote_after(before: &str, value: &str) -> String {
    if !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || "_-./:,+@".contains(c)) {
        return value.into();
    }
    let quoted = format!("'{}'", value.replace('\'', r"'\''"));
    match quoting(&format!("{before}x")).last().and_then(|(_, open)| open) {
        Some(quote) => format!("{quote}{quoted}{quote}"),
        None => quoted,
    }
}

/// Splits a command into words, and refuses one that only a shell would read as it was meant.
fn split(line: &str) -> Result<Vec<String>, String> {
    let line = line.trim();
    let words =
        shlex::split(line).ok_or_else(|| format!("`{line}` has an unclosed quote; close it"))?;
    let mut starts_word = true;
    let syntax = quoting(line).find(|&(c, open)| {
        let at_start = std::mem::replace(&mut starts_word, c == ' ');
        match open {
            None => "|&;<>()$`*\n".contains(c) || (c == '~' && at_start),
            Some(quote) => quote == '"' && "$`".contains(c),
        }
    });
    let assigns =
        words.first().and_then(|word| word.split_once('=')).is_some_and(|it| is_identifier(it.0));
    match syntax.map(|(c, _)| c).or(assigns.then_some('=')) {
        Some(c) => Err(format!(
            "`{line}` needs a shell for its `{}`; ask for one with `shell = true` or --shell, or \
             put that part in single quotes",
            c.escape_debug()
        )),
        None => Ok(words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

        #[test]
        fn any_value_is_one_word_of_a_script(value in "[ -~\né]{0,12}", form in 0..3usize) {
            let script = words(["{v}", "\"{v}\"", "'{v}'"][form], &value, true).unwrap();
            prop_assert_eq!(shlex::split(&script[2]), Some(vec![value]));
        }

        #[test]
        fn a_value_never_changes_how_a_line_splits(line in "(\\{v\\}|[ a'\"\\\\{}$(é]){0,12}", value in "\\PC{1,6}") {
            let count = |value| words(&line, value, false).map(|words| words.len());
            prop_assert_eq!(count(&value), count("x"));
        }
    }

    fn words(line: &str, value: &str, shell: bool) -> Result<Vec<String>, String> {
        Names::from_iter([("v", value)]).words(&Program::Line(line.into()), shell)
    }

    #[test]
    fn a_value_stays_one_word() {
        assert_eq!(
            words("cat {v} '{{v}}' '{}'", "a b", false).unwrap(),
            ["cat", "a b", "{v}", "{}"]
        );
    }

    #[test]
    fn a_value_stays_text_in_a_script_however_it_is_quoted() {
        let value = "it's $(echo \"x\") `y`; \\ *";
        let script = r#"printf '%s\n' {v} "{v}" '{v}' "$(printf %s {v})" "$(printf %s "{v}")""#;
        let words = words(script, value, true).unwrap();
        let output = std::process::Command::new(&words[0]).args(&words[1..]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{value}\n").repeat(5));
    }

    #[test]
    fn refuses_what_needs_a_shell_and_unknown_names() {
        for line in ["a | b", "a > f", "a && b", "ls *.rs", "echo \"$HOME\"", "A=1 b", "ls ~/x"] {
            assert!(words(line, "", false).unwrap_err().contains("shell = true"), "{line}");
        }
        assert!(words("grep 'a|b' HEAD~1 --x=1 \\*", "", false).is_ok());
        assert!(words("cat {vv}", "", false).unwrap_err().contains("did you mean `v`"));
    }
}
