//! Results get committed, so user names, home paths and environment values are kept out of them.

mod credentials;
mod environment;
mod named_secrets;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Replaces private text with the name that stands for it.
#[derive(Clone, Default)]
pub(crate) struct Scrubber {
    /// Each private text, its stand-in, and whether it counts only as a whole name. Longest first.
    replacements: Vec<(String, String, bool)>,
    root: PathBuf,
    /// Whether to hide what is shaped like a password, though no variable holds it.
    hides_credentials: bool,
}

/// A stretch of private text.
pub struct PrivateSpan {
    pub range: Range<usize>,
    /// What a result shows instead.
    pub stand_in: String,
}

impl Scrubber {
    pub fn for_paths(root: &Path) -> Self {
        let mut scrubber = Self { root: root.into(), ..Self::default() };
        scrubber.hide_path(root, "{root}");
        if let Some(home) = std::env::home_dir() {
            scrubber.hide_path(&home, "~");
        }
        scrubber
    }

    /// Also hides the user's name, the inherited environment and the lane's own `env`.
    pub fn with_environment(mut self, env: impl Iterator<Item = (String, String)>) -> Self {
        // Sorted, so that the order of two variables with one value cannot change a label.
        let inherited: BTreeMap<String, String> = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        self.hide_path(&std::env::temp_dir(), "/tmp");
        for (name, value) in inherited.into_iter().chain(env) {
            for private in environment::private_texts(&name, &value, &self.root) {
                self.hide(&private.text, &private.stand_in, private.only_whole);
            }
        }
        let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        if let Some(user) = user.filter(|user| !environment::is_stock_word(&user.name)) {
            self.hide(&user.name, "$USER", true);
        }
        Self { hides_credentials: true, ..self }
    }

    pub fn hide_path(&mut self, path: &Path, stand_in: &str) {
        for spelling in [path.to_path_buf()].into_iter().chain(path.canonicalize()) {
            self.hide(spelling.to_string_lossy().trim_end_matches('/'), stand_in, true);
        }
    }

    pub fn hide(&mut self, private: &str, stand_in: &str, whole: bool) {
        let is_known = self.replacements.iter().any(|known| known.0 == private);
        if !private.is_empty() && private != stand_in && !is_known {
            self.replacements.push((private.into(), stand_in.into(), whole));
            self.replacements.sort_by_key(|(private, ..)| Reverse(private.len()));
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        replaced(text, self.spans(text))
    }

    /// Accepted counts are found by name, so a name must not change just because a variable holds
    /// plain words such as `cache_hits`. Those are hidden only if they are known to be a secret.
    pub fn scrub_name(&self, name: &str) -> String {
        let is_plain =
            |text: &str| text.chars().all(|c| c.is_ascii_lowercase() || "_.".contains(c));
        let mut spans = self.spans(name);
        spans.retain(|span| {
            let variable = span.stand_in.strip_prefix('$');
            variable.is_none_or(environment::names_a_secret) || !is_plain(&name[span.range.clone()])
        });
        replaced(name, spans)
    }

    /// In order and without overlaps. Of two that start together, the longer wins.
    fn spans(&self, text: &str) -> Vec<PrivateSpan> {
        let in_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut spans = Vec::new();
        for (private, stand_in, whole) in self.replacements.iter().filter(|it| text.contains(&it.0))
        {
            for (start, _) in text.match_indices(private) {
                let end = start + private.len();
                if !whole || !(text[..start].ends_with(in_name) || text[end..].starts_with(in_name))
                {
                    spans.push(PrivateSpan { range: start..end, stand_in: stand_in.clone() });
                }
            }
        }
        if self.hides_credentials {
            let found = credentials::find(text).chain(named_secrets::find(text));
            spans.extend(found.map(|range| PrivateSpan { range, stand_in: "***".into() }));
        }
        spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end)));
        let mut done = 0;
        spans.retain_mut(|span| {
            span.range.start = span.range.start.max(done);
            done = done.max(span.range.end);
            !span.range.is_empty()
        });
        spans
    }
}

fn replaced(text: &str, spans: Vec<PrivateSpan>) -> String {
    let (mut scrubbed, mut done) = (String::new(), 0);
    for PrivateSpan { range, stand_in } in spans {
        scrubbed.extend([&text[done..range.start], &stand_in]);
        done = range.end;
    }
    scrubbed + &text[done..]
}

/// For text that becomes a name in a result, such as a command.
pub fn without_private_text(text: &str, root: &Path) -> String {
    Scrubber::for_paths(root).with_environment(std::iter::empty()).scrub(text)
}

/// What `without_private_text` would replace.
pub fn private_spans(text: &str, root: &Path) -> Vec<PrivateSpan> {
    Scrubber::for_paths(root).with_environment(std::iter::empty()).spans(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrub(env: &[(&str, &str)], text: &str) -> String {
        let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        Scrubber::for_paths(Path::new("/srv/app")).with_environment(env).scrub(text)
    }

    #[test]
    fn hides_whole_paths_and_long_values() {
        assert_eq!(
            scrub(&[("TOKEN", "s3cr3t-value")], "/srv/app/x /srv/apple /mnt/srv/app xs3cr3t-value"),
            "{root}/x /srv/apple /mnt/srv/app x$TOKEN"
        );
        let env = [("DATA", "/mnt/acme/"), ("API_KEY", "/9fK+2a")];
        assert_eq!(scrub(&env, "/mnt/acme/a /9fK+2a"), "$DATA/a $API_KEY");
    }

    #[test]
    fn hides_the_parts_of_a_url_however_they_are_encoded() {
        let env = [
            (
                "DB",
                "postgres://Ann7:p%40ss+w@db.acme.example:5432/shop?sslmode=require&token=t0k/en",
            ),
            ("DSN", "host=localhost password='open sesame'"),
        ];
        for part in ["Ann7", "p%40ss+w", "p@ss+w", "p%40ss%2Bw", "t0k%2Fen", "db.acme.example"] {
            assert_eq!(scrub(&env, &format!("as {part}.")), "as (part of $DB).");
        }
        assert_eq!(scrub(&env, "open sesame"), "(part of $DSN)");
        assert_eq!(
            scrub(&env, "postgres shop require localhost"),
            "postgres shop require localhost"
        );
    }

    #[test]
    fn hides_credentials_that_no_variable_holds() {
        assert_eq!(
            scrub(&[], "ftp://ann:pw@host/a?api_key=abc&n=1 Bearer abcdef123 --password=x"),
            "ftp://***@host/a?api_key=***&n=1 Bearer *** --password=***"
        );
    }

    #[test]
    fn an_unrelated_variable_leaves_ordinary_labels_alone() {
        let env = [
            ("MODE", "production"),
            ("GITHUB_JOB", "build-and-test"),
            ("PAGER", "/usr/bin"),
            ("FIXTURES", "/srv/app/fixtures"),
            ("PGPASSWORD", "postgres"),
        ];
        assert_eq!(
            scrub(&env, "production build-and-test /usr/bin/env /srv/app/fixtures/a postgres"),
            "production build-and-test /usr/bin/env {root}/fixtures/a postgres"
        );
        assert_eq!(scrub(&[("DB_PASSWORD", "production")], "production"), "$DB_PASSWORD");
    }
}
