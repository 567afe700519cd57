//! Tests that need another program say that they were skipped, and fail instead under CI.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use crate::sandbox::repository;

pub fn present(is_there: bool, what: &str) -> bool {
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "{what} is missing; .ci/run must install it");
        // Written directly, because the test runner hides what `eprintln!` prints.
        let test = std::thread::current().name().unwrap_or_default().to_string();
        std::io::stderr().write_all(format!("SKIPPED: {test} needs {what}\n").as_bytes()).unwrap();
    }
    is_there
}

fn succeeds(program: &str, arguments: &[&str]) -> bool {
    Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
}

pub fn available(program: &str) -> bool {
    present(succeeds("sh", &["-c", "command -v \"$0\"", program]), program)
}

pub fn python_module(module: &str) -> bool {
    present(
        succeeds("python3", &["-c", &format!("import {module}")]),
        &format!("Python's {module}"),
    )
}

/// A shallow clone or a source package lacks earlier commits.
pub fn commit_in_history(hash: &str) -> bool {
    let (folder, object) = (repository(), format!("{hash}^{{commit}}"));
    available("git")
        && present(
            succeeds("git", &["-C", folder.to_str().unwrap(), "cat-file", "-e", &object]),
            &format!("the commit {hash} (`git fetch --unshallow`)"),
        )
}

pub fn node_modules() -> Option<PathBuf> {
    let folder = repository().join("node_modules");
    (available("node") && present(folder.join("pg").exists(), "`npm ci`")).then_some(folder)
}
