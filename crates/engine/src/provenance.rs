//! Finding out where and when a result is measured.

use std::fs::read_to_string;
use std::path::Path;
use std::process::{Command, Stdio};

use evidence_model::{Commit, Host, Provenance, Toolchain};
use evidence_process::git_environment::git_in;
use sha2::{Digest, Sha256};

pub(crate) fn gather(root: &Path, seed: u64) -> Provenance {
    let toolchain = Toolchain {
        evidence: env!("CARGO_PKG_VERSION").into(),
        rustc: env!("EVIDENCE_RUSTC").into(),
    };
    let date = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    Provenance { host: host(), toolchain, commit: commit(root), date, seed }
}

fn host() -> Host {
    let cpu = cpu_name().unwrap_or_else(|| "unknown CPU".into());
    let cores = std::thread::available_parallelism().map_or(1, Into::into);
    let name = nix::sys::utsname::uname().map(|it| it.nodename().to_string_lossy().into_owned());
    let machine = read_to_string("/etc/machine-id").unwrap_or_default();
    let id =
        Sha256::digest(format!("evidence {machine} {} {cpu} {cores}", name.unwrap_or_default()));
    Host {
        id: hex::encode(&id[..6]),
        cpu,
        cores,
        memory_bytes: evidence_harness::memory_bytes(),
        os: std::env::consts::OS.into(),
        arch: std::env::consts::ARCH.into(),
    }
}

fn cpu_name() -> Option<String> {
    if cfg!(target_os = "macos") {
        return output_of(Command::new("sysctl").args(["-n", "machdep.cpu.brand_string"]));
    }
    let about = read_to_string("/proc/cpuinfo").ok()?;
    let line = about.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}

pub(crate) fn commit(root: &Path) -> Option<Commit> {
    let git = |words: &[&str]| output_of(git_in(root).args(words));
    let hash = git(&["rev-parse", "--verify", "HEAD"])?;
    let changes = git(&["status", "--porcelain", "--", ":/", ":(exclude)results"])?;
    Some(Commit { hash, dirty: !changes.is_empty() })
}

fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}
