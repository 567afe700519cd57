//! The `main` of this executable when it starts a program under Valgrind.
//!
//! Valgrind follows an `exec` by running the program named in `VALGRIND_LAUNCHER`, with its own
//! options and the new command line. We put ourselves there. So every program in the tree, however
//! deep, gets report files of its own, the flags that make its runtime repeatable, and is counted
//! from its start only if a region has begun.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::program::Program;
use super::reports::Reports;
use super::settings::{FOLDER_OPTION, Settings, Tool, folder_option};
use super::steadiness;

/// A forked child starts with a copy of its parent's counts, and `exec` discards them. Reporting
/// just before these calls counts each instruction once.
const REPORT_BEFORE: [&str; 5] = ["fork", "_Fork", "vfork", "posix_spawn*", "execve"];

/// Whether `main` was started with this first argument in order to call [`launch`].
pub fn is_launch(first_argument: &str) -> bool {
    first_argument.starts_with(FOLDER_OPTION)
}

/// Returns only if Valgrind could not be started.
pub fn launch() -> ExitCode {
    let cause = command().map_or_else(|cause| cause, |mut valgrind| valgrind.exec());
    eprintln!("Valgrind could not be started: {cause}");
    ExitCode::from(127)
}

fn command() -> io::Result<Command> {
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next().unwrap_or_default();
    let mut folder = PathBuf::from(&first.to_string_lossy()[FOLDER_OPTION.len()..]);
    folder.pop();
    let (settings, valgrind) = Settings::read(&folder)?;
    let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"--");
    let program = Program::resolve(arguments.skip_while(is_option).collect());
    let name = program.name();

    let mut command = Command::new(valgrind);
    command.arg(folder_option(&folder)).args(options(settings.tool, &folder, &name));
    command.arg(&program.path).args(steadiness::flags(&name, settings)).args(&program.arguments);
    command
        .envs(program.search_path.map(|path| ("PATH", path)))
        .envs(steadiness::variables(&folder));
    command.env("VALGRIND_LAUNCHER", std::env::current_exe()?);
    Ok(command)
}

fn options(tool: Tool, folder: &Path, program: &str) -> Vec<String> {
    let [log, counts] = Reports::file_patterns(folder, program);
    let common = [
        "--quiet",
        // A user's .valgrindrc is usually meant for Memcheck.
        "--command-line-only=yes",
        "--trace-children=yes",
        "--fair-sched=try",
        "--cache-sim=no",
        // Otherwise Cachegrind also counts instructions that it ran speculatively.
        "--vex-guest-chase=no",
    ];
    let mut options = Vec::from(common.map(String::from));
    options.push(format!("--log-file={log}"));
    if tool == Tool::Cachegrind {
        // It sets up a cache of the host's size even when it simulates none, which takes long.
        options.extend(["--tool=cachegrind", "--vgdb=no", "--LL=262144,8,64"].map(String::from));
        options.push(format!("--cachegrind-out-file={counts}"));
        return options;
    }
    let from_start = if Settings::is_counting(folder) { "yes" } else { "no" };
    options.extend(["--tool=callgrind", "--separate-recs=1"].map(String::from));
    options.extend([
        format!("--callgrind-out-file={counts}"),
        format!("--instr-atstart={from_start}"),
    ]);
    options.extend(REPORT_BEFORE.map(|function| format!("--dump-before={function}")));
    if tool == Tool::CallGraph {
        let plain =
            ["--dump-instr=yes", "--dump-line=no", "--compress-strings=no", "--compress-pos=no"];
        options.extend(plain.map(String::from));
    }
    options
}
