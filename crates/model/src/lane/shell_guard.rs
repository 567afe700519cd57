//! Makes a shell script fail when a stage of a pipeline does, or when a program is not found.
//!
//! `set -o pipefail` would not do: many a `sh` lacks it, it refuses `yes | head`, and it misses a
//! pipeline that is not the script's last command. So checks are written into the script. They use
//! only the shell's built-in commands, and so run no program and open no file. A checked stage
//! does cost one more process.

use super::shell_syntax::{Pipeline, Place, Stage, Statement, statements};

/// `_evidence_check STATUS PROGRAM LEVEL STAGE` returns STATUS, so that `$?` survives it. A stage
/// is a subshell, and can end the script only with a signal. 141 is the status after SIGPIPE.
const PRELUDE: &str = concat!(
    "trap 'exit 125' USR2; _evidence_check() { case $3:$1 in *:0|*:141|search:1) return $1;; ",
    r#"*:12[67]) echo "evidence: $2 could not be run (code $1); install it or correct the name";; "#,
    "tested:*) return $1;; ",
    r#"*) echo "evidence: the pipeline's stage \`$4\` failed with code $1; if that is expected, "#,
    r#"write the stage as { $4 ... || [ \$? = $1 ]; }";; "#,
    "esac >&2; kill -s USR2 $$; return $1; }; "
);
/// Python and Node ignore SIGPIPE and fail with an ordinary code, so only their stderr tells. The
/// same holds for `xargs` and `find` when that signal, number 13, ends a program that they started.
const EXCUSE_BROKEN_PIPE: &str = concat!(
    r"case ${_evidence_stderr-} in *BrokenPipeError*|*EPIPE*|*terminated\ *\ signal\ 13*) exit 0;; ",
    r#"?*) echo "$_evidence_stderr" >&2;; esac"#
);
/// `xargs` gives 125 after any signal. If its stderr was discarded or is in another language, a
/// write tells whether the reader has gone. A write that arrives does no harm, as the script fails.
const EXCUSE_XARGS: &str = concat!(
    r"case $_evidence_status:${_evidence_stderr-} in *terminated\ *) ;; ",
    "125:*) (echo) 2>&- || exit 0;; esac; "
);
/// Their exit code 1 is an answer: nothing matched, or the files differ.
const SEARCHES: [&str; 9] = ["grep", "egrep", "fgrep", "zgrep", "rg", "ag", "pgrep", "diff", "cmp"];
/// These may stop reading before their input ends.
const EARLY_READERS: [&str; 4] = ["head", "grep", "sed", "awk"];
/// These may give 127 to say that a program is absent, which is no mistake.
const PROBES: [&str; 4] = ["command -", "type ", "hash ", "wait "];

/// The script with its checks. It is unchanged if it needs none, or if it cannot be read.
pub(super) fn guarded(script: &str) -> String {
    // Such a script looks at the stages' statuses itself.
    if ["pipefail", "PIPESTATUS", "pipestatus"].iter().any(|word| script.contains(word)) {
        return script.into();
    }
    let mut guard = Guard { script, has_probe: has_probe(script), insertions: Vec::new() };
    statements(script).iter().flatten().for_each(|statement| guard.statement(statement));
    if guard.insertions.is_empty() {
        return script.into();
    }
    guard.insertions.sort_by_key(|(at, _)| *at);
    let (mut text, mut done) = (PRELUDE.to_string(), 0);
    for (at, insertion) in &guard.insertions {
        text.extend([&script[done..*at], insertion]);
        done = *at;
    }
    text + &script[done..]
}

fn has_probe(text: &str) -> bool {
    PROBES.iter().any(|probe| text.contains(probe))
}

struct Guard<'a> {
    script: &'a str,
    has_probe: bool,
    /// Text to put at each offset. It has no line break, so the shell's line numbers stay true.
    insertions: Vec<(usize, String)>,
}

impl<'a> Guard<'a> {
    fn statement(&mut self, statement: &Statement) {
        let Statement { span, pipelines, place, is_last } = statement;
        // After `a | b || exit 1` the script does not go on, so the failure is not an expected one.
        let recovers = |it: &Pipeline| {
            let text = &self.script[it.stages[0].span.clone()];
            it.is_fallback && !["exit", "return", "false"].iter().any(|word| text.contains(word))
        };
        let last_recovery = pipelines.iter().rposition(recovers);
        for (at, pipeline) in pipelines.iter().enumerate() {
            let is_tested = *place == Place::Condition || last_recovery.is_some_and(|it| at < it);
            self.early_stages(&pipeline.stages, is_tested);
        }

        let Some(last) = pipelines.last() else { return };
        let is_piped = last.stages.len() > 1;
        let status_is_lost = match place {
            Place::Body => !is_last,
            Place::Loop => true,
            Place::Substitution => !is_last || is_piped,
            Place::Condition => false,
        };
        let following = self.script[span.end..].split([';', '\n']).find(|it| !it.trim().is_empty());
        let status_is_read = following.is_some_and(|it| it.contains("$?"));
        let stage = &last.stages[last.stages.len() - 1];
        let is_plain = pipelines.len() == 1 && !last.is_negated && !stage.program.is_empty();
        let may_probe = match is_plain {
            true => PROBES.iter().any(|it| self.script[stage.program.start..].starts_with(it)),
            false => self.has_probe,
        };
        if status_is_lost && !status_is_read && !may_probe {
            let is_tested = !is_piped || last.is_negated || pipelines.len() > 1;
            let culprit = (pipelines.len() == 1).then_some(stage);
            let check = self.check(culprit, is_tested);
            // `&& :` keeps `set -e` from acting on a status that it would have let pass.
            self.insertions.push((span.end, format!("; _evidence_check $? {check} && :")));
        }
    }

    /// Every stage but the last, whose status is the pipeline's own.
    fn early_stages(&mut self, stages: &[Stage], is_tested: bool) {
        let early_reader = stages.iter().rposition(|it| EARLY_READERS.contains(&self.program(it)));
        for (at, stage) in stages[..stages.len() - 1].iter().enumerate() {
            let (program, check) = (self.program(stage), self.check(Some(stage), is_tested));
            let ignores_sigpipe =
                program.starts_with("python") || program.ends_with(".py") || program == "node";
            let hides_sigpipe = ignores_sigpipe || program == "xargs" || program == "find";
            let has_heredoc = self.script[stage.span.clone()].contains("<<");
            let mut before = format!("{{ trap '_evidence_check $? {check}' EXIT; ");
            let mut after = "; }".to_string();
            if hides_sigpipe && !has_heredoc && early_reader.is_some_and(|it| at < it) {
                before += "_evidence_status=0; { _evidence_stderr=$(exec 2>&1 >&9 9>&-; ";
                let excuse = if program == "xargs" && !is_tested { EXCUSE_XARGS } else { "" };
                after = format!(
                    "); }} 9>&1 || _evidence_status=$?; {EXCUSE_BROKEN_PIPE}; \
                     {excuse}exit $_evidence_status; }}"
                );
            }
            self.insertions.extend([(stage.span.start, before), (stage.span.end, after)]);
        }
    }

    /// The last three arguments of `_evidence_check`.
    fn check(&self, stage: Option<&Stage>, is_tested: bool) -> String {
        let program = stage.map_or("", |it| self.program(it));
        let level = match is_tested {
            true => "tested",
            false if SEARCHES.contains(&program) => "search",
            false => "strict",
        };
        match program {
            "" => {
                let name = stage.map(|it| self.first_word(it)).unwrap_or_default();
                format!("\"a command\" {level} \"{name}\"")
            }
            _ => format!("\"{program}\" {level} \"{program}\""),
        }
    }

    /// Such as `while`, `(` or `$TOOL`, spelt so that it is plain text between double quotes.
    fn first_word(&self, stage: &Stage) -> String {
        let text = self.script[stage.span.clone()].trim_start_matches(['"', '\'']);
        let in_word = |c: char| c.is_alphanumeric() || "_-.+/=${}[".contains(c);
        let word = text.split(|c| !in_word(c)).next().unwrap_or_default();
        if text.starts_with('(') { "(".into() } else { word.replace('$', r"\$") }
    }

    /// The program's name without its folder, or nothing if it is not plain text.
    fn program(&self, stage: &Stage) -> &'a str {
        let name = self.script[stage.program.clone()].rsplit('/').next().unwrap_or_default();
        let name = name.trim_matches(['\'', '"']);
        if name.chars().all(|c| c.is_alphanumeric() || "_-.+".contains(c)) { name } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::process::Command;

    /// The exit code and the output, from each shell that this machine has.
    fn outcomes(script: &str) -> Vec<(Option<i32>, String)> {
        let outputs = ["sh", "bash"].map(|it| Command::new(it).args(["-c", script]).output());
        let outputs = outputs.into_iter().flatten();
        outputs.map(|it| (it.status.code(), String::from_utf8_lossy(&it.stdout).into())).collect()
    }

    #[test]
    fn a_hidden_failure_ends_the_script() {
        for script in [
            "no_such_program | sort",
            "false | true",
            "false | yes | head -1",
            "echo a | (exit 3) | cat # comment",
            "{ echo a; exit 1; } |\n cat",
            "set -e; false | cat; echo on",
            "echo a | false; echo on",
            "false | cat || exit 1",
            "no_such_program | cat || echo fallback",
            "grep a /no/such/file | wc -l",
            "sh -c 'kill -9 $$' | cat",
            "echo \"$(false | cat)\"",
            "echo `false | cat`",
            "for n in 1 2; do [ $n = 2 ] | cat; done",
            "f() { false | cat; }; f",
            "case a in b|a) false | cat;; esac",
            "false <<END | cat\nit's | text\nEND",
            "no_such_program; echo on",
            "echo /no/such/file | xargs cat | head -1",
            "echo a | xargs sh -c 'echo a; sleep 0.1; kill -9 $$' | head -1",
            "echo a | xargs sh -c 'kill -9 $$' 2>/dev/null | head -1",
            "find /no/such/folder | head -1",
            "cd / && no_such_program\necho on",
        ] {
            assert!(outcomes(script).iter().all(|it| it.0 == Some(0)), "{script}");
            let outcomes = outcomes(&guarded(script));
            assert!(outcomes.iter().all(|it| it.0 == Some(125)), "{script}: {outcomes:?}");
        }
    }

    #[test]
    fn other_scripts_keep_their_output_and_status() {
        for script in [
            "yes | head -1",
            "echo a | xargs yes | head -1",
            "echo a | xargs yes 2>/dev/null | cat | head -1",
            "find / -prune -exec yes {} + | head -1",
            "while :; do echo y; done | cat | head -1",
            "echo a | grep b | wc -l",
            "echo a | (exit 3)",
            "{ false || [ $? = 1 ]; } | cat",
            "false | cat || true",
            "if false | grep -q a; then echo yes; else echo no; fi",
            "! echo a | grep -q b",
            "false; echo a; false; echo $?",
            "set -eu; false && echo a; echo b | cat",
            "command -v no_such_program && echo found; echo on",
            "no_such_program || echo fallback; echo on",
            "false | cat & wait",
            "echo 'a | b' \"c | d\" e\\|f ${x:-g|h} $((1 | 2)) >| /dev/stdout | cat",
            "cat <<-'END' | sort; echo on\n\tb | )\n\ta\n\tEND\necho 2>&1 end | cat",
            "x=$(case a in a) echo b | cat;; esac); echo $x",
            "echo 'unclosed | cat",
        ] {
            assert_eq!(outcomes(&guarded(script)), outcomes(script), "{script}");
        }
    }

    #[test]
    fn a_failed_stage_is_named_by_its_first_word() {
        for (script, name) in [
            ("seq 3 | while read x; do [ $x = 1 ] && echo $x; done | cat", "while"),
            ("(exit 1) | cat", "("),
            ("tool=false; \"$tool\" a | cat", "$tool"),
            ("A=1 false | cat", "false"),
        ] {
            let output = Command::new("sh").args(["-c", &guarded(script)]).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(said.contains(&format!("stage `{name}` failed with code 1")), "{said}");
            assert!(said.contains(&format!("{{ {name} ... ||")), "{said}");
        }
    }

    #[test]
    fn a_script_that_can_hide_nothing_is_unchanged() {
        for script in ["a", "a > f && b || c", "a '|' $(b);\n", "set -o pipefail; a | b"] {
            assert_eq!(guarded(script), script);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn any_text_is_only_added_to(script in r#"([aé |;&()'"`\\\n{}#]|\$\(|<<|if |then |fi|case |in |for |do |done){0,14}"#) {
            let guarded = guarded(&script);
            let mut rest = guarded.chars();
            prop_assert!(script.chars().all(|c| rest.any(|it| it == c)));
        }
    }
}
