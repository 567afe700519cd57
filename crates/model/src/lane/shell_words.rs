//! Finds the script among a command's words, as in `timeout 5 sh -c SCRIPT`.

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// Programs that only start the rest of their words, each with its options that take text.
const WRAPPERS: [(&str, &[&str]); 11] = [
    ("env", &["-u", "--unset", "-C", "--chdir"]),
    ("timeout", &["-s", "--signal"]),
    ("time", &["-f", "--format", "-o", "--output"]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("ionice", &["-c", "--class"]),
    ("nice", &[]),
    ("taskset", &[]),
    ("chrt", &[]),
    ("numactl", &[]),
    ("nohup", &[]),
    ("setsid", &[]),
];

pub(super) fn script_position(words: &[String]) -> Option<usize> {
    let mut rest = words.iter().enumerate().skip(shell_position(words)? + 1);
    let mut reads_script = false;
    while let Some((at, word)) = rest.next() {
        if !word.starts_with(['-', '+']) {
            // Without `-c` this is a script file, and the words after it are its own.
            return reads_script.then_some(at);
        }
        let letters = if word.starts_with("--") { "" } else { word };
        reads_script |= letters.contains('c');
        if letters.contains(['o', 'O']) || word == "--rcfile" || word == "--init-file" {
            rest.next();
        }
    }
    None
}

/// None if another program comes first, since `sh` may then be only an argument.
fn shell_position(words: &[String]) -> Option<usize> {
    let mut text_options = None;
    let mut rest = words.iter().enumerate();
    while let Some((at, word)) = rest.next() {
        let program = word.rsplit('/').next().unwrap_or_default();
        if text_options.is_some_and(|options: &[&str]| options.contains(&word.as_str())) {
            rest.next();
        } else if text_options.is_some() && (word.starts_with('-') || word.contains('=')) {
            continue;
        } else if SHELLS.contains(&program) {
            return Some(at);
        } else if let Some((_, options)) = WRAPPERS.iter().find(|it| it.0 == program) {
            text_options = Some(options);
        } else if text_options.is_none() || !is_amount(word) {
            return None;
        }
    }
    None
}

/// A duration, a priority, a mask or list of processors, or a placeholder for one.
fn is_amount(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        || word.chars().all(|c| c.is_ascii_hexdigit())
        || (word.starts_with('{') && !word.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(line: &str) -> Option<String> {
        let words = shlex::split(line).unwrap();
        script_position(&words).map(|at| words[at].clone())
    }

    #[test]
    fn finds_a_script_behind_plain_wrappers() {
        for line in [
            "/bin/sh -ec S name",
            "bash --norc -O extglob -c -- S",
            "timeout -s KILL 5s sh -c S",
            "env -i -u B A=1 SHELL=/bin/sh bash -c S",
            "nice -n 5 taskset -c 0,1 timeout {limit} sh -c S",
        ] {
            assert_eq!(script(line).as_deref(), Some("S"), "{line}");
        }
    }

    #[test]
    fn another_programs_words_are_no_script() {
        for line in ["echo sh -c S", "env -i grep sh -c S", "timeout 5 sh run.sh -c S", "sh -c"] {
            assert_eq!(script(line), None, "{line}");
        }
    }
}
