//! The harness killed at random moments, and damaged files fed to every parser.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::*;

const DOCUMENT: &str = "<!-- evidence: results/demo/latest.json -->\n<!-- /evidence -->\n";

#[test]
#[cfg(target_os = "linux")]
fn two_hundred_kills_damage_no_file_and_leave_no_child() {
    let command =
        "command = 'echo $$ >> pids; setsid sleep 600 & echo $! >> pids; touch {scratch}/file'";
    let sandbox = Sandbox::with_lane(&format!("shell = true\n[variants.a]\n{command}"));
    let blank = DOCUMENT.to_string() + &"Text that makes the file slow to write.\n".repeat(20_000);
    let lines = ["run --runs 1 --save kept", "check --accept", "docs README.md"];
    sandbox.write("README.md", &blank);
    let lengths = lines.map(|line| {
        let start = Instant::now();
        sandbox.run(line).exits(0);
        start.elapsed()
    });
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for kill in 0..200 {
        sandbox.write("README.md", &blank);
        let child = sandbox.spawn(lines[kill % 3]);
        std::thread::sleep(
            lengths[kill % 3].min(Duration::from_secs(1)).mul_f64(random.random_range(0.0..1.1)),
        );
        signal(&child, Signal::SIGKILL);
        Outcome::after(child);
        sandbox
            .run(
                "validate results/demo/latest.json results/demo/kept.json results/demo/counts.json",
            )
            .exits(0);
        if sandbox.read("README.md") != blank {
            sandbox.run("docs README.md --check").exits(0);
        }
    }
    eventually("every child ends", || sandbox.survivors().is_empty());
    lines.into_iter().for_each(|line| drop(sandbox.run(line).exits(0)));
    assert!(sandbox.scratch_is_empty());
    assert_eq!(std::fs::read_dir(sandbox.root.join("results/demo")).unwrap().count(), 3);
}

/// A kill at a random moment seldom lands in a write. Under a limit on file size, the kernel ends
/// the process with SIGXFSZ just when it has written the first part of the file.
#[test]
fn a_kill_during_a_write_leaves_the_old_file_whole_and_the_next_write_tidies_up() {
    let sandbox = Sandbox::scripted("axes.n = [1, 2, 3, 4]", "");
    sandbox.run("run --runs 1").exits(0);
    sandbox.run("check --accept").exits(0);
    sandbox.write("README.md", DOCUMENT.to_string() + &"More text.\n".repeat(200));
    // Each command now has something new to write.
    sandbox.script("answer() { echo changed; }");
    for (line, folder, name) in [
        ("check --accept", "results/demo", "counts.json"),
        ("run --runs 2", "results/demo", "latest.json"),
        ("docs README.md", ".", "README.md"),
    ] {
        let (path, partial) =
            (format!("{folder}/{name}"), format!("{folder}/.evidence-writing-{name}"));
        let old = sandbox.read(&path);
        let script = format!("ulimit -c 0; ulimit -f 1; exec \"$0\" {line}");
        let killed = sandbox.program("sh").args(["-c", &script, EVIDENCE]).output().unwrap();
        assert_eq!(killed.status.signal(), Some(Signal::SIGXFSZ as i32), "{line}: {killed:?}");
        assert_eq!(sandbox.read(&path), old, "{line}");
        let written = sandbox.root.join(&partial).metadata().unwrap().len() as usize;

        sandbox.run(line).exits(0);
        let new = sandbox.read(&path);
        assert!((1..new.len()).contains(&written), "{line}: {written} of {} bytes", new.len());
        assert!(new != old && !sandbox.has(&partial), "{line}");
    }
}

/// Swaps values, drops lines and flips bytes, so that most results still parse.
fn damage(bytes: &[u8], random: &mut ChaCha8Rng) -> Vec<u8> {
    const VALUES: [&str; 12] = [
        "0",
        "-1",
        "1e308",
        "1e-320",
        "18446744073709551615",
        "\"\"",
        "\"é{x}\"",
        "[]",
        "{}",
        "null",
        "[[1]]",
        "0.5",
    ];
    let mut lines: Vec<Vec<u8>> = bytes.split(|byte| *byte == b'\n').map(Into::into).collect();
    for _ in 0..random.random_range(1..3) {
        let line = random.random_range(0..lines.len());
        let line = &mut lines[line];
        match (random.random_range(0..8), line.iter().position(|byte| b":=".contains(byte))) {
            (0, _) => line.clear(),
            (1.., Some(at)) => {
                let comma = if line.ends_with(b",") { "," } else { "" };
                line.splice(
                    at + 1..,
                    format!(" {}{comma}", VALUES[random.random_range(0..VALUES.len())])
                        .into_bytes(),
                );
            }
            _ if line.is_empty() => {}
            _ => {
                let at = random.random_range(0..line.len());
                line[at] = random.random();
            }
        }
    }
    lines.join(&b'\n')
}

/// FUZZ_CASES raises the effort.
#[test]
fn damaged_files_never_crash_a_command() {
    let gate = "[gates.g]\nmetric = 'ops'\nslope_over = 'n'\nmax = '1 + 0.5'\n[tables.t]\nkind = 'curve'\nextrapolate = 1";
    let sandbox = Sandbox::scripted(&format!("axes.n = [1, 10, 100]\ntimeout = '9s'\n{gate}"), "");
    sandbox.run("run --runs 2 --save kept").exits(0);
    let vault = std::fs::read(
        repository().join("lanes/long_context_cost/tests/reference/gaussian.queries.npy"),
    )
    .unwrap();
    let result = sandbox.read("results/demo/kept.json").into_bytes();
    let targets = [
        ("x.toml", sandbox.read("lanes/demo/lane.toml").into_bytes(), "validate x.toml"),
        ("x.json", result.clone(), "report x.json --format html"),
        ("x.json", result.clone(), "compare results/demo/kept.json x.json"),
        ("x.json", result, "check --from x.json"),
        ("x.md", DOCUMENT.into(), "docs x.md"),
        (
            "x.npy",
            vault,
            "check --lane long_context_cost --variant scan --set content=x.npy --set queries=1 --set n=8",
        ),
    ];
    let cases = std::env::var("FUZZ_CASES").map_or(40, |cases| cases.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(8);
    for (path, whole, line) in (0..cases).flat_map(|_| &targets) {
        sandbox.write(path, damage(whole, &mut random));
        let outcome = sandbox.run(line).omits("panicked");
        assert!(matches!(outcome.code, Some(0..=3)), "{line}: {}", outcome.stderr);
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("deep.json", "[".repeat(100_000) + &"]".repeat(100_000));
    sandbox.write("deep.toml", format!("about = {}", "[".repeat(100_000)));
    sandbox.write("long.toml", "#".repeat(5 << 20));
    std::fs::File::create(sandbox.root.join("huge.json")).unwrap().set_len(2 << 30).unwrap();
    for (file, cause) in [
        ("deep.json", "recursion"),
        ("deep.toml", "recurs"),
        ("long.toml", "limit of 4 MiB"),
        ("huge.json", "limit of 1024 MiB"),
    ] {
        sandbox.run(&format!("validate {file}")).exits(1).says(cause);
    }
}
