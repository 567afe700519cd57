//! Results get committed, so user names, home paths and environment values are kept out of them.

use std::cmp::Reverse;
use std::path::Path;

/// Shorter values, such as `true` or `C.UTF-8`, are too common to be secrets.
const SHORTEST_SECRET: usize = 8;

/// Replaces private text with the name that stands for it.
#[derive(Clone, Default)]
pub(crate) struct Scrubber {
    /// Each private text, its stand-in, and whether it counts only as a whole name.
    replacements: Vec<(String, String, bool)>,
}

impl Scrubber {
    pub fn for_paths(root: &Path) -> Self {
        let mut scrubber = Self::default();
        scrubber.hide_path(root, "{root}");
        if let Some(home) = std::env::home_dir() {
            scrubber.hide_path(&home, "~");
        }
        scrubber
    }

    /// Also hides the user's name, the inherited environment and the lane's own `env`.
    pub fn with_environment(mut self, env: impl Iterator<Item = (String, String)>) -> Self {
        let inherited =
            std::env::vars_os().filter_map(|(k, v)| k.into_string().ok().zip(v.into_string().ok()));
        for (name, value) in inherited.chain(env) {
            // A path such as $SHELL tells nothing once the home folder is hidden.
            if value.len() >= SHORTEST_SECRET && !value.starts_with('/') {
                self.hide(&value, &format!("${name}"), false);
            }
        }
        let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        if let Some(user) = user.filter(|user| !user.uid.is_root()) {
            self.hide(&user.name, "$USER", true);
        }
        self
    }

    pub fn hide_path(&mut self, path: &Path, stand_in: &str) {
        for spelling in [path.to_path_buf()].into_iter().chain(path.canonicalize()) {
            self.hide(spelling.to_string_lossy().trim_end_matches('/'), stand_in, true);
        }
    }

    pub fn hide(&mut self, private: &str, stand_in: &str, whole: bool) {
        if !private.is_empty() && !self.replacements.iter().any(|known| known.0 == private) {
            self.replacements.push((private.into(), stand_in.into(), whole));
            self.replacements.sort_by_key(|(private, ..)| Reverse(private.len()));
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        let mut text = text.to_string();
        for (private, stand_in, whole) in &self.replacements {
            if text.contains(private) {
                text = replace(&text, private, stand_in, *whole);
            }
        }
        text
    }
}

/// For text that becomes a name in a result, such as a command.
pub fn without_private_text(text: &str) -> String {
    Scrubber::for_paths(Path::new("")).with_environment(std::iter::empty()).scrub(text)
}

fn replace(text: &str, private: &str, stand_in: &str, whole: bool) -> String {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (mut scrubbed, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(private) {
        let end = start + private.len();
        if !whole || !(text[..start].ends_with(in_name) || text[end..].starts_with(in_name)) {
            scrubbed.extend([&text[done..start], stand_in]);
            done = end;
        }
    }
    scrubbed + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_whole_paths_and_long_values() {
        let env = [("TOKEN".to_string(), "s3cr3t-value".to_string())];
        let scrubber = Scrubber::for_paths(Path::new("/srv/app"));
        let scrubber = scrubber.with_environment(env.into_iter());
        assert_eq!(
            scrubber.scrub("/srv/app/x /srv/apple /mnt/srv/app key=xs3cr3t-value"),
            "{root}/x /srv/apple /mnt/srv/app key=x$TOKEN"
        );
    }
}
