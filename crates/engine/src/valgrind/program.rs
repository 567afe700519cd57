//! Finding the executable behind a command line, so that its runtime can be recognised.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{AccessFlags, access};

/// Linux follows no longer a chain of `#!` lines.
const MOST_INTERPRETERS: usize = 5;
/// Enough for a `#!` line, and for the whole of a pyenv shim.
const HEAD_BYTES: u64 = 1024;

pub(super) struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    /// The `PATH` that it must get, if that is not ours.
    pub search_path: Option<OsString>,
}

impl Program {
    /// What cannot be resolved is left for Valgrind to run or to refuse.
    pub fn resolve(mut words: Vec<OsString>) -> Self {
        let arguments = words.split_off(words.len().min(1));
        let path = words.pop().unwrap_or_default().into();
        let mut program = Self { path, arguments, search_path: None };
        for _ in 0..MOST_INTERPRETERS {
            if program.step_to_interpreter().is_none() {
                break;
            }
        }
        program
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// None if it is not a script.
    fn step_to_interpreter(&mut self) -> Option<()> {
        let script = locate(self.path.as_os_str())?;
        let mut head = Vec::new();
        File::open(&script).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        let head = String::from_utf8_lossy(&head);
        let line = head.strip_prefix("#!")?.lines().next()?.trim();
        if let Some(python) = behind_pyenv_shim(&head, &self.name()) {
            // As `pyenv exec` does.
            let mut search_path = python.parent()?.as_os_str().to_owned();
            search_path.extend([":".into(), std::env::var_os("PATH")?]);
            (self.path, self.search_path) = (python, Some(search_path));
            return Some(());
        }
        let (interpreter, argument) = match line.split_once([' ', '\t']) {
            Some((env, name)) if env.ends_with("/env") && !name.contains([' ', '=']) => {
                (name, None)
            }
            Some((interpreter, argument)) => (interpreter, Some(argument.trim().into())),
            None => (line, None),
        };
        self.arguments.splice(..0, argument.into_iter().chain([script.into()]));
        self.path = interpreter.into();
        Some(())
    }
}

/// A shim starts a dozen shell scripts to choose a Python. Under Valgrind those would take many
/// seconds and outweigh a short command, so pyenv is asked directly.
fn behind_pyenv_shim(shim: &str, name: &str) -> Option<PathBuf> {
    let call = shim.lines().last()?.strip_suffix(r#"" exec "$program" "$@""#)?;
    // Old shims choose the version by the folder of the script that they are given.
    let is_plain = |pyenv: &&str| pyenv.ends_with("/pyenv") && !shim.contains("PYENV_FILE_ARG");
    let pyenv = call.strip_prefix("exec \"").filter(is_plain)?;
    let root = shim.split("PYENV_ROOT=\"").nth(1)?.split('"').next()?;
    let asked = Command::new(pyenv).args(["which", name]).env("PYENV_ROOT", root).output().ok()?;
    asked.status.success().then(|| String::from_utf8_lossy(&asked.stdout).trim_end().into())
}

/// The file that `execvp` would run.
pub(super) fn locate(name: &OsStr) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(name.into());
    }
    let is_runnable = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|it| is_runnable(it))
}
