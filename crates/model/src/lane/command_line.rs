//! A program with its arguments, in which placeholders are filled in for each cell.

use super::shell_guard::guarded;
use super::shell_words::script_position;
use super::template::{Placeholders, Template, is_identifier};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CommandLine {
    words: Vec<Template>,
    /// Which word a shell will read as a script, as in `sh -c SCRIPT`.
    script: Option<usize>,
}

impl CommandLine {
    /// A command that is written as one string. `known` are the placeholders that it may use.
    pub fn from_line(line: &str, shell: bool, known: &[&str]) -> Result<Self, String> {
        let words = if shell { vec!["sh".into(), "-c".into(), line.into()] } else { split(line)? };
        Self::from_words(&words, known)
    }

    pub fn from_words(words: &[String], known: &[&str]) -> Result<Self, String> {
        if words.first().is_none_or(String::is_empty) {
            return Err("the command is empty; name a program".into());
        }
        let script = script_position(words);
        let words = words.iter().map(|word| Template::parse(word, known));
        Ok(Self { words: words.collect::<Result<_, _>>()?, script })
    }

    pub fn templates(&self) -> &[Template] {
        &self.words
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.words.iter().any(|word| word.uses(placeholder))
    }

    /// The arguments that start the program. A script gains checks for the failures that a shell
    /// would hide, unless the shell is started with `-o pipefail`.
    pub fn words(&self, values: &Placeholders) -> Result<Vec<String>, String> {
        let mut words = self.words_as_written(values)?;
        let has_pipefail = words.iter().any(|word| word == "pipefail");
        if let Some(script) = self.script.filter(|_| !has_pipefail).and_then(|at| words.get_mut(at))
        {
            *script = guarded(script);
        }
        Ok(words)
    }

    /// The arguments with no checks added. A filled-in value is always one piece of text: it is
    /// never split into words or interpreted by a shell.
    pub fn words_as_written(&self, values: &Placeholders) -> Result<Vec<String>, String> {
        let fill = |(position, word): (usize, &Template)| match self.script == Some(position) {
            true => word.fill_with(values, quote_after),
            false => word.fill(values),
        };
        self.words.iter().enumerate().map(fill).collect()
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
        let values = Placeholders::from_iter([("v", value)]);
        CommandLine::from_line(line, shell, &["v"])?.words(&values)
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
