//! Secrets that follow their name: in an option, a header or a field of JSON.
//!
//! These shapes also occur in ordinary text, such as `sort -u a:b` or a parser's `token: comma`.
//! So where the name leaves doubt, the value must look like a secret too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?: (?: ^ | [\x20"'] )
            (?: (?<account> -[A-Za-z]*?[uU] \x20* | --(?:proxy-)?user [\x20=]+ )
                ["']? [^:"'\x00-\x20]* :
              | (?<option> --[a-z-]* NAME ) \x20+ )
          | (?<field> [A-Za-z_-]* NAME ) (?<closed> \\?["'] )? \x20* : \x20* )
        (?: \\?" (?<double> [^"\\\x00-\x20] (?: [^"\\] | \\[^"] )* )
          | ' (?<single> [^'\x00-\x20] [^']* )
          | (?<bare> [^-:"'\\&;|<>()\x00-\x20] [^"'\\&;|<>()\x00-\x20]* ) )"#;
    let name = "(?i-u: password | passwd | passphrase | secret | token \
                | (?: api | access | secret ) [_-]? key )";
    Regex::new(&pattern.replace("NAME", name)).expect("a valid pattern")
});

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = may_match(text).then(|| NAMED.captures_iter(text)).into_iter().flatten();
    found.filter_map(|groups| {
        let value = ["double", "single", "bare"].iter().find_map(|it| groups.name(it))?;
        let is_stand_in = value.as_str().starts_with(['$', '{', '[', '`', '?', '*']);
        let is_secret = is_secret(&groups, &text[..value.start()], value.as_str());
        (is_secret && !is_stand_in).then(|| value.range())
    })
}

/// Most labels fail this test, and compiling the pattern would slow a short command.
fn may_match(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_name = ["pass", "secret", "token", "key"].iter().any(|it| text.contains(it));
    let has_account = text.contains(':') && (text.starts_with('-') || text.contains(" -"));
    has_account || (has_name && (text.contains(':') || text.contains("--")))
}

fn is_secret(groups: &Captures, before: &str, value: &str) -> bool {
    let lowered = |group| groups.name(group).map(|it| it.as_str().to_ascii_lowercase());
    if let Some(option) = lowered("option") {
        let takes_no_value = option.starts_with("--no-") || option.starts_with("--ask-");
        !takes_no_value && (option.contains("pass") || looks_generated(value))
    } else if let Some(field) = lowered("field") {
        let is_quoted = groups.name("closed").is_some() && groups.name("bare").is_none();
        let is_header = field.starts_with("x-");
        is_header || (is_quoted && !field.ends_with("token")) || looks_generated(value)
    } else {
        // To most programs `-u` means something else, as in `docker run -u user1:group1`.
        let command = ["| ", "; ", "&& "]
            .iter()
            .fold(before, |text, separator| text.rsplit(separator).next().unwrap_or(text));
        let is_curl = command.split([' ', '/', '"', '\'', '(']).any(|word| word == "curl");
        let has_capital = value.contains(|c: char| c.is_ascii_uppercase());
        is_curl || (has_capital && !value.contains('/') && looks_generated(value))
    }
}

/// Whether it mixes letters and digits, and is neither a file nor a setting such as `id=npm1`.
fn looks_generated(value: &str) -> bool {
    let has_extension = value.rsplit_once('.').is_some_and(|(_, ending)| ending.len() <= 4);
    let is_file = has_extension || value.starts_with(['/', '.', '~']);
    value.len() >= 6
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !is_file
        && !value.trim_end_matches('=').contains('=')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        find(text).map(|range| &text[range]).collect()
    }

    #[test]
    fn finds_a_secret_after_its_name() {
        for (text, secret) in [
            ("fetch -u bob:litFake1 x", "litFake1"),
            ("curl -su 'bob:sesame' x", "sesame"),
            ("curl 'h/?a&b' --user=bob:sesame", "sesame"),
            ("login --password sesame -v", "sesame"),
            ("login --db-password 'open sesame'", "open sesame"),
            ("login --token fake1234", "fake1234"),
            (r#"curl -H "X-Api-Key: Fake1234" x"#, "Fake1234"),
            ("PRIVATE-TOKEN: kFake12345", "kFake12345"),
            (r#"{"password": "open sesame", "n": 1}"#, "open sesame"),
            (r#"-d "{\"api_key\":\"sesame\"}""#, "sesame"),
        ] {
            assert_eq!(found(text), [secret], "{text}");
        }
    }

    #[test]
    fn leaves_references_and_ordinary_text_alone() {
        for text in [
            "sort -u a:b",
            "python -u x.py",
            "curl x | sort -u a:b",
            "date -u +%H:%M",
            "docker run -u user1:group1 --secret id=npm1 x",
            "rsync -u host:Backups/2024 .",
            "psql --no-password shop",
            "login --password-file a --password --verbose",
            r#"curl -u "bob:$PW" -H "X-Api-Key: ${KEY}" --password {pw}"#,
            r#"grep "password:" file1.txt"#,
            "grep password: file1.txt",
            r#"token: comma, token::Utf8Char, {"token": "comma"}"#,
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
