//! The files that Valgrind writes: a log for each program in each process, and its counts.
//!
//! Their names are `STARTER.TIME.PROGRAM.PID.log` and `….out`, with a number after `.out` for a
//! report made before exit. `STARTER` is the process that ran `exec`, so `PID` differs from it only
//! in a forked child.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use evidence_harness::Count;
use itertools::Itertools;
use nix::time::{ClockId, clock_gettime};

use super::settings::Tool;

/// One program in one process.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Execution {
    started_ns: u64,
    starter: u32,
    program: String,
    pid: u32,
}

#[derive(Default)]
struct Files {
    log: Option<PathBuf>,
    counts: Vec<PathBuf>,
    has_exited: bool,
}

pub(crate) struct Reports(BTreeMap<Execution, Files>);

impl Reports {
    /// The values of Valgrind's options for the log and the counts of a program that starts now.
    pub(super) fn file_patterns(folder: &Path, program: &str) -> [String; 2] {
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map(std::time::Duration::from);
        let program: String =
            program.chars().take(40).filter(char::is_ascii_alphanumeric).collect();
        let stem =
            format!("{}.{}.{program}", std::process::id(), now.unwrap_or_default().as_nanos());
        let stem = folder.join(stem).to_string_lossy().replace('%', "%%");
        ["log", "out"].map(|kind| format!("{stem}.%p.{kind}"))
    }

    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        let mut all = BTreeMap::<_, Files>::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some((execution, kind)) = parse_name(&name) else { continue };
            match kind {
                "log" => all.entry(execution).or_default().log = Some(entry.path()),
                // Callgrind creates its final file at the start, empty.
                _ if entry.metadata()?.len() == 0 => {}
                _ => {
                    let files = all.entry(execution).or_default();
                    files.has_exited |= kind == "out";
                    files.counts.push(entry.path());
                }
            }
        }
        Ok(Self(all))
    }

    pub fn logs(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values().flat_map(|files| &files.log)
    }

    pub fn counts(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values().flat_map(|files| &files.counts)
    }

    /// Deletes all counts, and the logs of all but the programs that the processes in `alive` run.
    pub fn discard(&self, alive: &[u32]) -> io::Result<()> {
        let was_replaced = self.was_replaced();
        let over = self.0.iter().filter(|(it, _)| was_replaced(it) || !alive.contains(&it.pid));
        over.flat_map(|(_, files)| &files.log).chain(self.counts()).try_for_each(fs::remove_file)
    }

    /// The name of a program whose instructions are missing or would count twice, if there is one.
    pub fn miscounted(&self, tool: Tool, alive: &[u32]) -> Option<&str> {
        let was_replaced = self.was_replaced();
        let is_right = |execution: &Execution, files: &Files| {
            let is_forked = execution.pid != execution.starter;
            match (was_replaced(execution), tool) {
                (true, Tool::Cachegrind) => is_forked,
                (false, Tool::Cachegrind) => files.has_exited && !is_forked,
                (true, _) => is_forked || !files.counts.is_empty(),
                (false, _) => files.has_exited || alive.contains(&execution.pid),
            }
        };
        self.0
            .iter()
            .find(|(execution, files)| !is_right(execution, files))
            .map(|it| &*it.0.program)
    }

    /// The instructions in all reports, labelled with the programs that ran them.
    pub fn total(&self) -> io::Result<Count> {
        let mut count = Count::default();
        for (execution, files) in &self.0 {
            for path in &files.counts {
                count.add(Some(&execution.program), total_in(path)?);
            }
        }
        Ok(count)
    }

    /// Tells whether an execution's process went on to run another program.
    fn was_replaced(&self) -> impl Fn(&Execution) -> bool + use<> {
        let latest: HashMap<_, _> = self.0.keys().map(|it| (it.starter, it.started_ns)).collect();
        move |execution| latest.get(&execution.pid).is_some_and(|it| *it > execution.started_ns)
    }
}

fn parse_name(name: &str) -> Option<(Execution, &str)> {
    let (starter, started_ns, program, pid, kind) = name.splitn(5, '.').collect_tuple()?;
    let (starter, started_ns, pid) =
        (starter.parse().ok()?, started_ns.parse().ok()?, pid.parse().ok()?);
    Some((Execution { started_ns, starter, program: program.into(), pid }, kind))
}

/// Both tools end their file with the total.
fn total_in(path: &Path) -> io::Result<u64> {
    let text = fs::read(path)?;
    let last = text.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let last = String::from_utf8_lossy(last);
    let total = last.strip_prefix("totals:").or(last.strip_prefix("summary:"));
    let cut_short = || io::Error::other("Valgrind's report was cut short; make room in $TMPDIR");
    total.and_then(|total| total.trim().parse().ok()).ok_or_else(cut_short)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each tool's counts are right, when there are these files and process 7 is alive.
    fn is_right(names: &[&str]) -> [bool; 2] {
        let folder = tempfile::tempdir().unwrap();
        names.iter().for_each(|name| fs::write(folder.path().join(name), "totals: 5\n").unwrap());
        let reports = Reports::in_folder(folder.path()).unwrap();
        [Tool::Cachegrind, Tool::Callgrind].map(|tool| reports.miscounted(tool, &[7]).is_none())
    }

    #[test]
    fn only_callgrind_can_count_a_fork_or_an_exec_and_neither_a_killed_process() {
        assert_eq!(is_right(&["1.1.sh.1.out", "1.1.sh.2.log", "2.2.cat.2.out"]), [true, true]);
        assert_eq!(is_right(&["1.1.sh.1.out", "1.1.sh.2.out"]), [false, true]);
        assert_eq!(is_right(&["1.1.sh.1.out.1", "1.2.cat.1.out"]), [false, true]);
        assert_eq!(is_right(&["7.1.app.7.log", "7.1.app.7.out.1"]), [false, true]);
        assert_eq!(is_right(&["1.1.sh.1.out", "2.2.cat.2.log"]), [false, false]);
    }

    #[test]
    fn a_report_without_its_total_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "fn=main\n3 12").unwrap();
        assert!(total_in(file.path()).unwrap_err().to_string().contains("cut short"));
    }
}
