//! Giving commands to a process that runs under Callgrind.

use std::path::Path;
use std::process::{Command, Stdio};

use evidence_process::{Fault, Step, interrupt};

use super::installation::executable;
use super::settings::folder_option;

/// Counts from now on, starting at zero.
pub(crate) fn restart(folder: &Path, pid: u32) -> Step<()> {
    send(folder, pid, &["-c", "instrumentation", "on", "-c", "zero"])
}

/// Writes what was counted since the last report.
pub(crate) fn report(folder: &Path, pid: u32) -> Step<()> {
    send(folder, pid, &["dump"])
}

fn send(folder: &Path, pid: u32, commands: &[&str]) -> Step<()> {
    let mut vgdb = Command::new(executable().cloned().unwrap_or_default().with_file_name("vgdb"));
    // The process waits in a system call, where it looks for no commands, so vgdb may interrupt it
    // at once.
    vgdb.args([folder_option(folder), format!("--pid={pid}")])
        .args(["--max-invoke-ms=1", "--cmd-time-out=60"]);
    let sent = vgdb.args(commands).stdin(Stdio::null()).output();
    let cause = match sent {
        _ if interrupt::requested() => return Err(Fault::Interrupted),
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(Fault::Failed(format!(
        "Valgrind's vgdb could not reach the program; it must lie beside valgrind, and be allowed \
         to use ptrace (in Docker, --cap-add SYS_PTRACE)\n{}",
        cause.trim_end()
    )))
}
