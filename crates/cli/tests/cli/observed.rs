//! Observed counters, held to what strace sees.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::needs::available;
use crate::sandbox::*;

const C_PROGRAM: &str = r#"
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
static void *look(void *_) { struct stat s; stat("data/a", &s); access("link/missing", 0); return 0; }
static void on_alarm(int _) {}
int main(void) {
  char text[64]; pthread_t thread; long how[3] = {0};
  signal(SIGALRM, on_alarm);
  pthread_create(&thread, 0, look, 0); pthread_join(thread, 0);
  if (!fork()) { look(0); _exit(0); } wait(0);
  int folder = open("link", O_RDONLY), file = syscall(437, folder, "a", how, sizeof how);
  read(file, text, 3); pread(file, text, 64, 0); fsync(file);
  write(openat(folder, "../data/new", O_CREAT | O_WRONLY, 0600), "four", 4);
  rename("data/new", "moved"); unlink("moved");
  DIR *listing = opendir("data"); while (readdir(listing)) {}
  if (!fork()) { for (int i = 0; i < 3; i++) { usleep(20000); kill(getppid(), SIGALRM); } open("data/fifo", O_WRONLY); _exit(0); }
  open("data/fifo", O_RDONLY); wait(0);
  // io_uring_setup with no parameters: a kernel that gets the call refuses it with EFAULT or EPERM.
  printf("%s\n", syscall(425, 1, NULL) < 0 && errno == ENOSYS ? "no io_uring" : "io_uring answered");
}"#;

/// With one arena, malloc opens no files under /proc and /sys at moments that depend on threads.
fn with_files(lane: &str) -> Sandbox {
    let sandbox =
        Sandbox::with_lane(&format!("observe = true\nenv.MALLOC_ARENA_MAX = '1'\n{lane}"));
    sandbox.write("lanes/demo/data/a", "12345");
    (0..1500).for_each(|number| {
        sandbox.write(&format!("lanes/demo/data/many-files-need-several-reads-{number}"), "")
    });
    std::os::unix::fs::symlink("data", sandbox.root.join("lanes/demo/link")).unwrap();
    nix::unistd::mkfifo(&sandbox.root.join("lanes/demo/data/fifo"), nix::sys::stat::Mode::S_IRWXU)
        .unwrap();
    sandbox
}

fn cell(sandbox: &Sandbox) -> Value {
    sandbox.run("check --json").json()["cells"][0].clone()
}

/// Opens, stats, syncs and spawns, worked out from strace's log.
fn by_strace(sandbox: &Sandbox, command: &[&str]) -> Value {
    let folder = sandbox.root.join("lanes/demo");
    let mut strace = sandbox.program("strace");
    strace
        .args(["-ff", "-o", "../trace", "-e", "inject=io_uring_setup:error=ENOSYS"])
        .args(command);
    strace.current_dir(&folder).env("PWD", &folder).env("MALLOC_ARENA_MAX", "1");
    Outcome::of(&mut strace).exits(0);
    let logs =
        std::fs::read_dir(sandbox.root.join("lanes")).unwrap().flatten().map(|entry| entry.path());
    let log: String = logs
        .filter(|path| path.is_file())
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let count = |names: &[&str], unless: &[&str]| {
        let is_call =
            |line: &&str| line.split_once('(').is_some_and(|(name, _)| names.contains(&name));
        log.lines()
            .filter(is_call)
            .filter(|line| !unless.iter().chain(&["ERESTART"]).any(|it| line.contains(it)))
            .count()
    };
    let stats = [
        "stat",
        "lstat",
        "newfstatat",
        "statx",
        "access",
        "faccessat",
        "faccessat2",
        "readlink",
        "readlinkat",
    ];
    json!([
        count(&["open", "openat", "openat2", "creat"], &[]),
        count(&stats, &[", \"\", ", "(0, NULL"]),
        count(&["fsync", "fdatasync", "sync", "syncfs"], &[]),
        count(&["fork", "vfork", "clone", "clone3"], &["CLONE_THREAD"]),
    ])
}

#[test]
fn counts_equal_those_of_strace() {
    let python = "import os, subprocess, threading\nt = threading.Thread(target=lambda: os.stat('data/a')); t.start(); t.join()\n\
        subprocess.run(['cat', 'data/a']); os.listdir('link')";
    let node = "const fs = require('fs'); fs.promises.readFile('data/a').then(() => require('child_process').execFileSync('cat', ['link/a']))";
    let programs: [(&str, &[&str]); 5] = [
        ("cc", &["./dynamic"]),
        ("cc", &["./static"]),
        (
            "sh",
            &[
                "sh",
                "-c",
                "cat data/a | wc -c; ls link > /dev/null; test -e missing || sync data/a",
            ],
        ),
        ("python3", &["python3", "-B", "-c", python]),
        // Without the flag, whether V8 opens its own binary depends on where it was loaded.
        ("node", &["node", "--no-short-builtin-calls", "-e", node]),
    ];
    for (_, command) in
        programs.into_iter().filter(|(needed, _)| available("strace") && available(needed))
    {
        let build = match command[0].strip_prefix("./") {
            Some(name) => format!(
                "build = 'cc -w -pthread main.c -o {name} {}'",
                if name == "static" { "-static" } else { "" }
            ),
            None => String::new(),
        };
        let sandbox = with_files(&format!("{build}\nvariants.a.command = {}", json!(command)));
        sandbox.write("lanes/demo/main.c", C_PROGRAM);
        let cell = cell(&sandbox);
        let ours = json!(
            ["fs.open", "fs.stat", "fs.sync", "proc.spawn"].map(|name| &cell["counters"][name])
        );
        assert_eq!(
            ours,
            by_strace(&sandbox, command),
            "{command:?}: {:#}",
            cell["counter_details"]
        );
    }
}

/// Work that is submitted through a ring makes no system call that could be counted.
#[test]
fn an_observed_program_is_told_that_there_is_no_io_uring() {
    if available("cc") {
        let sandbox = with_files("build = 'cc -w -pthread main.c'\nvariants.a.command = './a.out'");
        sandbox.write("lanes/demo/main.c", C_PROGRAM);
        assert_eq!(cell(&sandbox)["answer"], hex::encode(Sha256::digest("no io_uring\n")));
    }
}

#[test]
fn filters_follow_relative_paths_descriptors_and_links() {
    let filters = ["open", "stat", "list", "read", "write", "sync", "rename", "remove"]
        .map(|call| format!("counters.{call} = {{ calls = ['{call}'], under = 'link' }}\n"));
    let gate = "gates.g = { metric = 'stat', max = 0 }\ngates.bytes = { metric = 'fs.bytes_read', max = 8 }";
    let sandbox = with_files(&format!(
        "build = 'cc -w -pthread -static main.c'\nvariants.a.command = './a.out'\n{}{gate}",
        filters.concat()
    ));
    sandbox.write("lanes/demo/main.c", C_PROGRAM);
    let cell = cell(&sandbox);
    let counters = [
        "open",
        "stat",
        "list",
        "read",
        "write",
        "sync",
        "rename",
        "remove",
        "fs.bytes_read",
        "fs.bytes_written",
        "proc.spawn",
    ];
    assert_eq!(
        json!(counters.map(|name| &cell["counters"][name])),
        json!([6, 4, 1, 2, 1, 1, 1, 0, 8, 4, 2])
    );
    sandbox.run("check").exits(1).says("2 × {root}/lanes/demo/data/a");
}

#[test]
fn file_calls_are_followed_only_for_a_lane_that_names_one() {
    let sandbox = Sandbox::with_lane(
        "variants.a.command = ['sh', '-c', 'cat lane.toml | cat']\n\
         gates.g = { metric = 'proc.spawn', equals = 2 }",
    );
    assert_eq!(
        cell(&sandbox)["counters"],
        json!({ "proc.spawn": 2, "net.connect": 0, "net.round_trips": 0, "http.requests": 0 })
    );
    sandbox.run("run --runs 1 --gate 'fs.open == 0'").exits(1).says("a: fs.open is");
}

#[test]
fn a_worker_is_observed_only_inside_its_region_and_its_own_count_wins() {
    let script = r#"on_setup() { cat script.sh; }; counters() { echo '"fs.list": {"total": 7}'; }"#;
    let sandbox = Sandbox::scripted("observe = true", script);
    let cell = cell(&sandbox);
    assert_eq!(
        json!(
            ["fs.open", "proc.spawn", "net.round_trips", "fs.list"]
                .map(|name| &cell["counters"][name])
        ),
        json!([0, 0, 0, 7])
    );
    assert_eq!(
        json!(["fs.open", "fs.list"].map(|name| &cell["counter_details"][name]["source"])),
        json!(["observed", "worker"])
    );
}

#[test]
fn where_tracing_is_forbidden_a_counter_is_absent_and_its_gate_an_error() {
    if available("strace") {
        let sandbox = Sandbox::with_lane(
            "variants.a.command = 'true'\ngates.g = { metric = 'net.connect', equals = 0 }",
        );
        sandbox.run("check").exits(0);
        let traced = |line: &[&str]| {
            Outcome::of(
                sandbox
                    .program("strace")
                    .args(["-f", "-o", "/dev/null", EVIDENCE, "check"])
                    .args(line),
            )
        };
        traced(&[]).exits(3).says("`net.connect` is absent: tracing is forbidden here");
        traced(&["--lane", "relation_hydration", "--variant", "batch", "--set", "page=5"])
            .exits(0)
            .omits("no_network");
    }
}

#[test]
fn time_shows_the_profile_with_no_lane() {
    Sandbox::new()
        .run("time --count --shell 'ls | cat' --runs 1")
        .exits(0)
        .says("proc.spawn: 2 1 × cat 1 × ls")
        .says("sql.statements is absent");
}
