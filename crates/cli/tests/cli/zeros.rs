//! Counts that could be zero, or too low, by mistake.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::needs::available;
use crate::sandbox::*;

fn shell(script: &str, rest: &str) -> Sandbox {
    Sandbox::with_lane(&format!("variants.a.command = {}\n{rest}", json!(["sh", "-c", script])))
}

fn python(script: &str, rest: &str) -> Sandbox {
    let sandbox = shell("exec python3 -B main.py {scratch}", rest);
    sandbox.write("lanes/demo/main.py", script);
    sandbox
}

fn counters(sandbox: &Sandbox) -> Value {
    sandbox.run("check --json").json()["cells"][0]["counters"].clone()
}

fn untouched(under: &str) -> String {
    format!("counters.n.under = '{under}'\ngates.g = {{ metric = 'n', max = 0 }}\n")
}

#[test]
fn a_path_that_never_existed_is_an_error_anywhere() {
    shell("cat lane.toml", &untouched("lane.toml")).run("check").exits(1);
    for under in ["dta", "../../../elsewhere", "{scratch}/out"] {
        shell("cat lane.toml", &untouched(under)).run("check").exits(3).says("does not exist");
    }
    let ungated = shell("true", "counters.n.under = 'dta'");
    ungated.run("check").exits(3).says("{root}/lanes/demo/dta does not exist");
}

#[test]
fn a_path_that_existed_or_was_tried_in_any_cell_gives_a_true_zero() {
    let writes = untouched("{scratch}/tmp") + "counters.n.calls = ['write']\n";
    for script in ["mkdir {scratch}/tmp; rmdir {scratch}/tmp", "! test -e {scratch}/tmp/x"] {
        shell(script, &writes).run("check").exits(0);
    }
    shell("true", &format!("{writes}setup = 'mkdir {{scratch}}/tmp'")).run("check").exits(0);
    let both = shell("true", &format!("{writes}variants.b.command = 'mkdir -p {{scratch}}/tmp'"));
    both.run("check").exits(0);
    both.run("check --variant a").exits(3).says("create it in `setup`");
}

#[test]
fn a_filter_without_a_path_counts_pipes_and_devices_but_not_our_own_channels() {
    let writes = "counters.n.calls = ['write']";
    let script = "echo a; echo b >&2; echo c >/dev/null; echo rows 1 >>$EVIDENCE_COUNTERS";
    assert_eq!(counters(&shell(script, writes))["n"], 3);
    let worker = Sandbox::scripted("counters.n.calls = ['read', 'write']", "");
    assert_eq!(counters(&worker)["n"], 0);
}

#[test]
fn reads_from_a_pipe_count_the_same_however_the_data_arrives_and_each_reply_counts() {
    let reads = |script: &str| counters(&shell(script, "counters.n.calls = ['read']"))["n"].clone();
    let lines = |step: &str| format!("for n in 1 2 3 4; do {step}; sleep 0.05; done | cat");
    assert_eq!(reads(&lines("echo $n")), reads(&lines("[ $n != 4 ] || echo 1 2 3 4")));
    if available("python3") {
        let echoes = |times: u64| {
            let script = format!(
                "import os, subprocess as s\ncat = s.Popen('cat', stdin=s.PIPE, stdout=s.PIPE)\n\
                 for _ in range({times}):\n  os.write(cat.stdin.fileno(), b'x')\n  \
                 os.read(cat.stdout.fileno(), 4096)"
            );
            counters(&python(&script, "counters.n.calls = ['read']"))["n"].as_u64().unwrap()
        };
        assert_eq!(echoes(30) - echoes(10), 40);
    }
}

#[test]
fn linux_aio_is_counted() {
    const PROGRAM: &str = r#"
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
  aio_context_t context = 0; char text[100] = {0}; struct io_event done;
  int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
  struct iocb requests[] = {
    {.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = file, .aio_buf = (long)text, .aio_nbytes = 70},
    {.aio_lio_opcode = IOCB_CMD_PREAD, .aio_fildes = file, .aio_buf = (long)text, .aio_nbytes = 100, .aio_offset = 30},
    {.aio_lio_opcode = IOCB_CMD_FSYNC, .aio_fildes = file}};
  if (syscall(SYS_io_setup, 4, &context)) return 1;
  for (struct iocb *next = requests; next < requests + 3; next++)
    if (syscall(SYS_io_submit, context, 1, &next) != 1 || syscall(SYS_io_getevents, context, 1, 1, &done, 0) != 1) return 1;
}"#;
    if available("cc") {
        let sandbox = Sandbox::with_lane(
            "observe = true\nbuild = 'cc -static main.c'\nvariants.a.command = './a.out'",
        );
        sandbox.write("lanes/demo/main.c", PROGRAM);
        let counters = counters(&sandbox);
        let seen = ["fs.bytes_written", "fs.bytes_read", "fs.sync"].map(|name| &counters[name]);
        assert_eq!(json!(seen), json!([70, 40, 1]));
    }
}

#[test]
fn a_mapped_data_file_hides_only_the_counters_that_cover_it() {
    if !available("python3") {
        return;
    }
    let mapping = |access: &str| {
        let sandbox = python(
            &format!(
                "import mmap\nfile = open('data/a.sorted.so', 'r+b')\n\
                 mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_{access}).flush()"
            ),
            "counters.reads = { calls = ['read'], under = 'data' }\n\
             counters.writes = { calls = ['write'], under = 'data' }\n\
             counters.syncs = { calls = ['sync'], under = 'data' }\n\
             counters.elsewhere = { calls = ['read'], under = 'lane.toml' }",
        );
        sandbox.write("lanes/demo/data/a.sorted.so", "12345");
        sandbox
    };
    let (reading, writing) = (mapping("READ"), mapping("WRITE"));
    for gate in ["fs.bytes_read <= 1000000000", "reads == 0"] {
        reading
            .run(&format!("run --runs 1 --gate '{gate}'"))
            .exits(3)
            .says("so was mapped into memory");
    }
    reading.run("run --runs 1 --gate 'writes == 0' --gate 'elsewhere == 0'").exits(0);
    writing.run("run --runs 1 --gate 'writes == 0'").exits(3);
    writing.run("run --runs 1 --gate 'syncs == 1'").exits(0);
}

#[test]
fn a_mapping_from_before_the_region_counts_only_while_it_lasts() {
    if !available("python3") {
        return;
    }
    for (then, code) in [("pass", 3), ("kept.close()", 0)] {
        let sandbox = shell(
            "true",
            "service.command = 'python3 -B server.py {port}'\n\
             gates.g = { metric = 'fs.bytes_read', max = 0 }",
        );
        let script = format!(
            "import mmap, socket, sys, time\nfile = open('lane.toml')\n\
             kept = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)\n{then}\n\
             server = socket.create_server(('127.0.0.1', int(sys.argv[1])))\ntime.sleep(600)"
        );
        sandbox.write("lanes/demo/server.py", script);
        sandbox.run("check").exits(code);
    }
}

#[test]
fn the_mappings_of_runtimes_and_tools_hide_nothing() {
    let sqlite = "import sqlite3; db = sqlite3.connect('db'); db.execute('pragma journal_mode=wal'); \
                  db.execute('create table t(a)'); db.close()";
    let programs = [
        ("python3", format!("LC_ALL=C.UTF-8 python3 -c \"{sqlite}\"; rm db")),
        ("node", "node --no-short-builtin-calls -e 0".into()),
        ("git", "git init -q; seq 99999 >a; git add a; git ls-files; rm -r .git".into()),
    ];
    for (_, script) in programs.iter().filter(|(needed, _)| available(needed)) {
        let rest = "observe = true\ncounters.n.under = '{scratch}'";
        let sandbox = shell(&format!("set -e; cd {{scratch}}; {script}"), rest);
        let counters = counters(&sandbox);
        for name in ["fs.bytes_read", "fs.bytes_written", "n"] {
            assert!(counters[name].is_u64(), "{script}: {name} is absent");
        }
    }
}

#[test]
fn a_counters_file_that_was_cut_short_is_an_error() {
    let reporting = |before: &str, line: &str, times: u32| {
        let script = format!(
            "trap '' XFSZ; {before}; for n in $(seq {times}); do printf '{line}'; done \
             >>$EVIDENCE_COUNTERS 2>/dev/null; true"
        );
        shell(&script, "gates.g = { metric = 'rows', max = 2000 }").run("check")
    };
    // The first is cut exactly at the end of a line, and the second in the middle of a label.
    for line in ["rows 10\\n", "rows 1 a long label\\n"] {
        reporting("ulimit -f 1", line, 5000).exits(3).says("was cut short");
    }
    reporting("true", "rows 10\\n", 128).exits(0);
    reporting("ulimit -f 1", "rows 3", 1).exits(0);
}

#[test]
fn a_service_that_never_rests_is_an_error_and_one_with_an_idle_timer_is_not() {
    let lane = |body: &str, rest: &str| {
        let service = json!(["sh", "-c", format!("touch {{scratch}}/up; {body}")]);
        let rest = format!(
            "service = {{ command = {service}, ready = 'rm {{scratch}}/up' }}\n\
             gates.g = {{ metric = 'net.connect', max = 0 }}\n{rest}"
        );
        shell("true", &rest).run("check")
    };
    lane("while :; do :; done", "timeout = '3s'").exits(3).says("did not come to rest");
    if available("node") {
        lane("exec node -e 'setInterval(Date.now, 2)'", "").exits(0);
    }
}
