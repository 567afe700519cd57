//! Which texts an environment variable makes private.
//!
//! Hiding too much has a cost too: a label would differ between two machines just because one of
//! them has a variable that holds the same word.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Shorter values, such as `true` or `C.UTF-8`, are hidden only if they are known to be secrets.
const SHORTEST_PRIVATE: usize = 8;
const LONGEST_ORDINARY_WORD: usize = 12;

pub(super) struct PrivateText {
    pub text: String,
    pub stand_in: String,
    /// Whether it counts only when no letter or digit touches it.
    pub only_whole: bool,
}

pub(super) fn private_texts(name: &str, value: &str, root: &Path) -> Vec<PrivateText> {
    let is_secret = names_a_secret(name);
    if !is_secret && describes_the_tools(name) {
        return Vec::new();
    }
    let mut texts = Vec::new();
    let mut add = |text: &str, stand_in: &str, is_path: bool| {
        let is_distinctive = text.len() >= SHORTEST_PRIVATE && !is_word(text) && !is_number(text);
        texts.extend(encodings(text).into_iter().map(|text| PrivateText {
            text,
            stand_in: stand_in.into(),
            only_whole: is_path || !is_distinctive,
        }));
    };
    let (whole, part) = (format!("${name}"), format!("(part of ${name})"));
    if value.starts_with('/') && !is_secret {
        let paths = value.split(':').filter(|path| is_private_path(path, root));
        paths.for_each(|path| {
            add(path.trim_end_matches('/'), if path == value { &whole } else { &part }, true)
        });
    } else if is_private(value, is_secret) {
        add(value, &whole, false);
    }
    url_parts(value).into_iter().chain(secret_settings(value)).for_each(|it| add(it, &part, false));
    texts
}

pub(super) fn names_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "PASS",
        "_PWD",
        "SECRET",
        "TOKEN",
        "KEY",
        "AUTH",
        "CREDENTIALS",
        "SIGNATURE",
        "SALT",
    ];
    let name = name.to_ascii_uppercase();
    name.contains("SECRET") || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Variables that shells, CI services and toolchains set by themselves.
fn describes_the_tools(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "_",
        "PATH",
        "PWD",
        "OLDPWD",
        "HOME",
        "SHELL",
        "TERM",
        "COLORTERM",
        "LANG",
        "USER",
        "LOGNAME",
        "TMPDIR",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PYENV_ROOT",
        "NVM_DIR",
        "JAVA_HOME",
        "CARGO",
        "CARGO_HOME",
        "RUSTUP_HOME",
        "INIT_CWD",
        "GITHUB_JOB",
        "GITHUB_WORKFLOW",
        "GITHUB_WORKSPACE",
        "GITHUB_EVENT_NAME",
        "GITHUB_REF_NAME",
        "GITHUB_HEAD_REF",
    ];
    const PREFIXES: &[&str] =
        &["LC_", "XDG_", "RUNNER_", "CARGO_PKG_", "npm_package_", "npm_lifecycle_"];
    NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Default accounts, passwords and switches, which tell nothing and occur in many labels.
pub(super) fn is_stock_word(text: &str) -> bool {
    const WORDS: &[&str] = &[
        "root",
        "admin",
        "user",
        "app",
        "test",
        "node",
        "runner",
        "postgres",
        "mysql",
        "redis",
        "password",
        "secret",
        "true",
        "false",
        "none",
        "null",
        "yes",
        "off",
        "localhost",
    ];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_word(text: &str) -> bool {
    let after_initial = text.strip_prefix(|c: char| c.is_ascii_uppercase()).unwrap_or(text);
    text.len() <= LONGEST_ORDINARY_WORD && after_initial.bytes().all(|it| it.is_ascii_lowercase())
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn is_private(text: &str, is_secret: bool) -> bool {
    match is_secret {
        true => text.len() >= 4 && !is_stock_word(text),
        false => text.len() >= SHORTEST_PRIVATE && !is_word(text),
    }
}

/// Paths in the project and in the system's own folders are the same for everyone.
fn is_private_path(text: &str, root: &Path) -> bool {
    const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/sys"];
    let path = Path::new(text);
    let is_system = SYSTEM.iter().any(|folder| path.starts_with(folder)) && path.exists();
    let is_in_project = root.is_absolute() && path.starts_with(root);
    text.len() >= SHORTEST_PRIVATE && !is_system && !is_in_project
}

/// Split by hand, because a URL parser refuses or rewrites the passwords that people really use.
fn url_parts(value: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for url in value.split("://").skip(1) {
        let (account, place) = url.rsplit_once('@').unwrap_or(("", url));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        parts.extend(Some(user).filter(|user| !is_word(user) && is_private(user, true)));
        parts.extend(Some(password).filter(|password| is_private(password, true)));
        let mut pieces = place.split(['/', ':', '?', '&', '#', ',', ';', ' ']);
        parts.extend(pieces.next().filter(|host| is_private(host, false) && *host != "127.0.0.1"));
        let values = pieces.map(|piece| piece.split_once('=').map_or(piece, |(_, value)| value));
        // A token has digits or capitals, unlike a name such as `shop_orders`.
        let is_token = |text: &str| text.contains(|c: char| c.is_ascii_digit() || c.is_uppercase());
        parts.extend(values.filter(|text| is_private(text, false) && is_token(text)));
    }
    parts
}

/// The values of `password=...` and the like, in a query string or a connection string.
fn secret_settings(value: &str) -> Vec<&str> {
    let secrets = value.match_indices('=').filter_map(|(at, _)| {
        let key = value[..at].rsplit(['?', '&', ';', ' ', '=']).next()?;
        let rest = &value[at + 1..];
        let secret = match rest.strip_prefix(['\'', '"']) {
            Some(quoted) => quoted.split(&rest[..1]).next(),
            None => rest.split(['&', ';', ' ']).next(),
        };
        secret.filter(|_| names_a_secret(key) || key.eq_ignore_ascii_case("pwd") || key == "sig")
    });
    secrets.filter(|secret| is_private(secret, true)).collect()
}

/// The text as it is, percent-decoded, and percent-encoded as the usual libraries do it.
fn encodings(text: &str) -> Vec<String> {
    const IN_QUERY: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
    const IN_JAVASCRIPT: &AsciiSet =
        &IN_QUERY.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
    let decoded = percent_decode_str(text).decode_utf8_lossy();
    let [query, path, javascript] = [IN_QUERY, IN_PATH, IN_JAVASCRIPT]
        .map(|set| utf8_percent_encode(&decoded, set).to_string());
    let mut forms =
        vec![text.into(), query.replace("%20", "+"), query, path, javascript, decoded.into()];
    forms.dedup();
    forms
}
