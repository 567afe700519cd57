//! A throwaway project in which to run `evidence`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const EVIDENCE: &str = env!("CARGO_BIN_EXE_evidence");
/// A worker whose answers, counts and times come from shell functions in `script.sh`.
const SCRIPTED_WORKER: &str = include_str!("scripted_worker.sh");

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The files that release 0.1.0 wrote.
pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0")
}

pub struct Sandbox {
    /// Its name has a space and an accent, so that every test covers both.
    pub root: PathBuf,
    pub temporary: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [root, temporary] =
            ["my projé", "tmp é"].map(|name| folder.path().canonicalize().unwrap().join(name));
        [&root, &temporary].into_iter().try_for_each(fs::create_dir).unwrap();
        Self { root, temporary, _folder: folder }
    }

    /// A project with the one lane `demo`.
    pub fn with_lane(file: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("lanes/demo/lane.toml", file);
        sandbox
    }

    /// The lane `demo` with the scripted variants `a` and `b`. `top` goes first in its file.
    pub fn scripted(top: &str, script: &str) -> Self {
        let variants =
            ["a", "b"].map(|name| format!("[variants.{name}]\nworker = 'sh worker.sh'\n"));
        let sandbox = Self::with_lane(&format!("{top}\n{}", variants.concat()));
        sandbox.write("lanes/demo/worker.sh", SCRIPTED_WORKER);
        sandbox.script(script);
        sandbox
    }

    pub fn script(&self, script: &str) {
        self.write("lanes/demo/script.sh", script);
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|why| panic!("{path}: {why}"))
    }

    /// Replaces text that must be there.
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from:?}");
        self.write(path, text.replace(from, to));
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn latest(&self) -> Value {
        serde_json::from_str(&self.read("results/demo/latest.json")).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("TMPDIR", &self.temporary).stdin(Stdio::null());
        command
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(EVIDENCE);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// The process ids that the lane's programs wrote to `pids`, and that still run.
    pub fn survivors(&self) -> Vec<i32> {
        // The folder tells ours from another process that has since been given the same id.
        let is_running = |pid: &i32| {
            fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|it| it.starts_with(&self.root))
        };
        self.read("lanes/demo/pids").lines().flat_map(str::parse).filter(is_running).collect()
    }

    pub fn scratch_is_empty(&self) -> bool {
        fs::read_dir(&self.temporary).unwrap().next().is_none()
    }
}

pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(child: &Child, signal: nix::sys::signal::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id() as i32), signal).unwrap();
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn after(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Either stream holds `text`, however it was wrapped.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.flat().contains(text),
            "expected {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(
            !self.flat().contains(text),
            "did not expect {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|why| panic!("{why}\n{}\n{}", self.stdout, self.stderr))
    }

    fn flat(&self) -> String {
        self.stdout
            .split_whitespace()
            .chain(self.stderr.split_whitespace())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// One field of each item in a list.
pub fn each(list: &Value, pointer: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}
