//! Under GitHub Actions: the step summary, and an annotation for each failing gate, on the line of
//! source behind it or else on the gate's own.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use evidence_model::lane::Lane;
use evidence_model::{Audience, Finding, GateStatus, LaneResult};
use evidence_report::{markdown, verdict};

/// GitHub drops a step summary over 1 MiB.
const SUMMARY_BYTES: u64 = 1_000_000;

fn is_active() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The runner obeys a line that starts with `::`, and `##[` anywhere in a line, on stdout and on
/// stderr. A program's output or a name must not produce either.
pub fn defuse(text: String) -> String {
    let defused = |line: &str| {
        if line.trim_start().starts_with("::") { format!("| {line}") } else { line.into() }
    };
    if is_active() {
        text.split_inclusive('\n').map(defused).collect::<String>().replace("##[", "## [")
    } else {
        text
    }
}

/// A summary that cannot be written is worth a message, but changes no verdict.
pub fn summarise(markdown: impl FnOnce() -> String, headline: &str) {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|_| is_active()) else {
        return;
    };
    let written = File::options().create(true).append(true).open(path).and_then(|mut file| {
        let text = markdown();
        let fits = file.metadata()?.len() + (text.len() as u64) < SUMMARY_BYTES;
        writeln!(file, "{}", if fits { text } else { format!("- {}", markdown::escape(headline)) })
    });
    if let Err(cause) = written {
        eprintln!("cannot write the step summary: {cause}");
    }
}

/// Writes the summary, and returns the workflow commands to print.
pub fn publish(result: &LaneResult, file: Option<&Lane>) -> String {
    summarise(
        || markdown::report(result),
        &format!("{}: {}", result.record.lane, verdict::word_for(result)),
    );
    if !is_active() {
        return String::new();
    }
    let mut commands = String::new();
    for gate in result.verdicts.gates.iter().filter(|gate| gate.status > GateStatus::Pass) {
        let level = if gate.status == GateStatus::Inconclusive { "warning" } else { "error" };
        let message = format!(
            "{}\n{}",
            gate.rule,
            verdict::finding_lines(gate, Audience::Terminal).join("\n")
        );
        commands += &command(
            level,
            gate.findings
                .iter()
                .find_map(Finding::site)
                .map(|(file, line)| (file.into(), line))
                .or_else(|| place(file, &gate.name)),
            &format!("{}: {}", result.record.lane, gate.name),
            &message,
        );
    }
    for (cells, error) in verdict::errors(result, Audience::Terminal) {
        commands +=
            &command("error", place(file, ""), &format!("{}: {cells}", result.record.lane), error);
    }
    commands
}

/// A gate that a worker declares has no line, so it is marked on the first.
fn place(file: Option<&Lane>, gate: &str) -> Option<(String, usize)> {
    let file = file.filter(|file| !file.is_built_in)?;
    let path = file.folder.join(evidence_project::lane_file::LANE_FILE);
    let workspace =
        std::env::var_os("GITHUB_WORKSPACE").and_then(|it| Path::new(&it).canonicalize().ok());
    let shown = workspace
        .and_then(|workspace| path.strip_prefix(workspace).ok())
        .unwrap_or(&file.source.shown);
    Some((shown.to_string_lossy().into(), file.source.line_of(&["gates", gate]).unwrap_or(1)))
}

fn command(level: &str, place: Option<(String, usize)>, title: &str, message: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = place
        .map(|(file, line)| format!("file={},line={line},", property(&file)))
        .unwrap_or_default();
    format!("::{level} {place}title={}::{}\n", property(title), data(message))
}
