//! Credentials that show by their shape, wherever they came from.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Each alternative captures the secret. One that starts with `$` or `{` is only a reference.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
          :// ( [^/@\x00-\x20${] [^/\x00-\x20$]* ) @
        | (?i-u: password | passwd | secret | token | api[_-]?key | access[_-]?key | signature )
          = ["']? ( [^&;"'\x00-\x20${?] [^&;"'\x00-\x20]* )
        | (?: Bearer | Authorization:\x20Basic ) \x20 ( [A-Za-z0-9._~+/=-]{8,} )
        | ( eyJ [A-Za-z0-9_-]{8,} \. [A-Za-z0-9._-]+ )"#;
    Regex::new(pattern).expect("a valid pattern")
});

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Most labels have none of these, and compiling the pattern would slow a short command.
    let may_match = text.contains(['@', '='])
        || ["Bearer ", "Basic ", "eyJ"].iter().any(|it| text.contains(it));
    let found = may_match.then(|| CREDENTIAL.captures_iter(text)).into_iter().flatten();
    found.filter_map(|groups| groups.iter().skip(1).flatten().next().map(|secret| secret.range()))
}
