//! Makes typed commands fit for a committed lane file, which must run without holding private text.

use std::path::Path;

use evidence_engine::{PrivateSpan, private_spans, without_private_text};
use evidence_model::{Error, Result};
use evidence_project::lane_file::spec::{LaneSpec, Program};

const ROOT: &str = "{root}";

/// Writes `{root}` for the project's path, and a reference to a variable for its value.
pub fn lane(mut spec: LaneSpec, root: &Path) -> Result<LaneSpec> {
    for (axis, values) in &spec.axes {
        if values.iter().any(|value| !private_spans(&value.to_string(), root).is_empty()) {
            return Err(Error::BadInput(format!(
                "a value of the axis `{axis}` is private, so the lane cannot be saved; give a \
                 relative path, or move the private part into the command"
            )));
        }
    }
    for stdin in spec.variants.values_mut().filter_map(|variant| variant.stdin.as_mut()) {
        *stdin = with_references(stdin, root, |_, _| None).ok_or_else(|| {
            let advice = "move the file into the project, or redirect it with --shell";
            refusal(stdin, root, advice)
        })?;
    }
    let shell = spec.shell;
    let commands = spec.variants.values_mut().filter_map(|variant| variant.command.as_mut());
    rewrite_alike(commands.collect(), shell, root)?;
    for hook in [&mut spec.setup, &mut spec.prepare, &mut spec.cleanup].into_iter().flatten() {
        rewrite_alike(vec![hook], shell, root)?;
    }
    Ok(spec)
}

/// If one of `programs` now needs a shell, all get one, so that its start favours none of them.
fn rewrite_alike(mut programs: Vec<&mut Program>, has_shell: bool, root: &Path) -> Result<()> {
    let mut needs_shell = false;
    for program in &mut programs {
        let Program::Line(line) = program else { continue };
        needs_shell |= private_spans(line, root).iter().any(|span| span.stand_in != ROOT);
        *line = with_references(line, root, shell_reference).ok_or_else(|| {
            let advice = "put the private part in a variable of its own, and write \"$NAME\" \
                          inside single quotes with --shell";
            refusal(line, root, advice)
        })?;
    }
    for program in programs.into_iter().filter(|_| needs_shell && !has_shell) {
        if let Program::Line(line) = program {
            // `-f` keeps `?` and `[` plain text, as they were without a shell.
            *program = Program::Words(vec!["sh".into(), "-fc".into(), format!("exec {line}")]);
        }
    }
    Ok(())
}

fn refusal(text: &str, root: &Path, advice: &str) -> Error {
    let shown = without_private_text(text, root);
    Error::BadInput(format!("`{shown}` holds private text, so the lane cannot be saved; {advice}"))
}

/// None if `refer` has no way to spell one of the private parts.
fn with_references(
    text: &str,
    root: &Path,
    refer: impl Fn(&str, &PrivateSpan) -> Option<String>,
) -> Option<String> {
    let (mut written, mut done) = (String::new(), 0);
    for span in private_spans(text, root) {
        written += &text[done..span.range.start];
        written += &if span.stand_in == ROOT { ROOT.into() } else { refer(text, &span)? };
        done = span.range.end;
    }
    Some(written + &text[done..])
}

/// A reference that gives the same word as the text did, and fails if the variable is not set.
fn shell_reference(line: &str, span: &PrivateSpan) -> Option<String> {
    let (before, value) = (&line[..span.range.start], &line[span.range.clone()]);
    let name = match span.stand_in.as_str() {
        "~" => "HOME",
        "/tmp" => "TMPDIR",
        other => other.strip_prefix('$')?,
    };
    let held = std::env::var(name).ok()?;
    // Quoting starts afresh inside a command substitution, which `open_quote` does not follow.
    let is_nested = before.contains("$(") || before.contains('`');
    if is_nested || (held != value && held.trim_end_matches('/') != value) {
        return None;
    }
    let reference = format!("${{{name}:?}}");
    let (special, spelt) = match open_quote(before) {
        Some('\'') => ("'", format!("'\"{reference}\"'")),
        Some(_) => ("\"$`\\", reference),
        None => ("'\"$`\\ \t\n|&;<>()*", format!("\"{reference}\"")),
    };
    (!value.contains(|c| special.contains(c))).then_some(spelt)
}

fn open_quote(script: &str) -> Option<char> {
    let (mut open, mut characters) = (None, script.chars());
    while let Some(c) = characters.next() {
        match (c, open) {
            ('\\', None | Some('"')) => drop(characters.next()),
            ('\'' | '"', None) => open = Some(c),
            _ if open == Some(c) => open = None,
            _ => {}
        }
    }
    open
}
