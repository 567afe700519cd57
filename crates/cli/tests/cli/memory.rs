//! `memory.peak` is what the measured processes held at once.
#![cfg(target_os = "linux")]

use crate::needs::available;
use crate::sandbox::*;

/// `hold MB MODE` fills that much memory. In the modes that start four children, each tells the
/// parent through a pipe that it is ready, and all stay for a while after that.
const HOLD: &str = r#"
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static char *volatile held;
static void fill(long megabytes) { memset(held = malloc(megabytes * 1000000), 1, megabytes * 1000000); }
int main(int count, char **words) {
  long megabytes = atol(words[1]); char mode = words[2][0], byte; int ready[2], leave[2];
  pipe(ready); pipe(leave);
  if (mode == 's' || mode == 'v' || mode == 'w') fill(megabytes);
  if (mode == 'w') { close(creat(words[3], 0600)); pause(); }
  for (int child = 0; child < 4; child++) {
    if (mode == 'v') { if (!vfork()) { usleep(100000); _exit(0); } }
    else if (!fork()) {
      if (mode != 's') fill(megabytes);
      if (mode != 'i') { write(ready[1], "x", 1); close(leave[1]); read(leave[0], &byte, 1); }
      _exit(0);
    }
    if (mode == 'i' || mode == 'v') wait(0); else read(ready[0], &byte, 1);
  }
  usleep(500000); close(leave[1]);
  while (wait(0) > 0) {}
}"#;

fn holding(lane: &str) -> Sandbox {
    let sandbox = Sandbox::with_lane(&format!("build = 'cc -w hold.c -o hold'\n{lane}"));
    sandbox.write("lanes/demo/hold.c", HOLD);
    sandbox
}

const GATE: &str = "gates.g = { metric = 'memory.peak', max = '100MB' }";

#[test]
fn children_add_up_only_while_they_hold_their_own_pages_at_once() {
    for (mode, code, megabytes) in [
        ("together", 1, 240..260),
        ("in_turn", 0, 60..70),
        ("shared", 0, 60..70),
        ("vfork", 0, 60..70),
    ] {
        let sandbox = holding(&format!("variants.a.command = './hold 60 {mode}'\n{GATE}"));
        let result = sandbox.run("check --json").exits(code).json();
        let peak = result["cells"][0]["peak_rss_bytes"].as_u64().unwrap() / 1_000_000;
        assert!(megabytes.contains(&peak), "{mode}: {peak} MB");
    }
}

fn served(measured: &str, client: &str) -> Sandbox {
    holding(&format!(
        "service = {{ command = './hold 200 waiting {{scratch}}/{{port}}', ready = 'test -e {{scratch}}/{{port}}'{measured} }}\n\
         variants.a.command = '{client}'\n{GATE}"
    ))
}

#[test]
fn with_a_service_the_figures_are_the_services_and_the_output_says_so() {
    let sandbox = served("", "true");
    for line in ["check", "run --runs 1"] {
        sandbox
            .run(line)
            .exits(1)
            .says("memory.peak is 20")
            .says("observed counters are the service's");
    }
    sandbox
        .run("run --runs 1 --gate 'time.user <= 1s'")
        .exits(3)
        .says("says nothing about the service");
}

#[test]
fn a_service_that_is_only_a_dependency_is_not_measured() {
    let sandbox = served(", measured = false", "cat hold.c");
    sandbox
        .run("run --runs 1 --gate 'fs.open >= 1' --gate 'time.user <= 1s'")
        .exits(0)
        .says("the variant's own");
    served(", measured = false", "./hold 150 in_turn")
        .run("check")
        .exits(1)
        .says("memory.peak is 15");
}

#[test]
fn check_gates_the_growth_of_memory() {
    let lane = |size: &str| {
        holding(&format!(
            "shell = true\naxes.n = [3, 6, 12]\nvariants.a.command = 'exec ./hold $(({size})) shared'\n\
             gates.g = {{ metric = 'memory.peak', slope_over = 'n', max = 1.3 }}"
        ))
    };
    lane("5 * {n}").run("check").exits(0).says("pass g");
    lane("{n} * {n}").run("check").exits(1).says("memory.peak over n has slope 1.");
}

#[test]
fn compare_fails_on_memory_that_grows() {
    if available("git") {
        let sandbox = holding("compare.under_test = true\nvariants.a.command = './hold 20 shared'");
        sandbox.write(".gitignore", "hold\n");
        crate::revisions::git(&sandbox, "init --quiet");
        crate::revisions::commit(&sandbox);
        let compare = || {
            let cache = sandbox.root.with_file_name("cache");
            Outcome::of(sandbox.command("compare HEAD --runs 1").env("XDG_CACHE_HOME", cache))
        };
        compare().exits(0).omits("memory.peak");
        sandbox.edit("lanes/demo/lane.toml", "hold 20", "hold 60");
        compare().exits(1).says("memory.peak went from 2");
    }
}
