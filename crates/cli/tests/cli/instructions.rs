//! What `cpu.instructions` counts, and what happens when it cannot.

use serde_json::Value;

use crate::needs::available;
use crate::revisions::{self, commit, git};
use crate::sandbox::*;

const BUILD: &str = "build = 'cc -O1 -pthread -o spin spin.c'";

fn spinning(lane: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::with_lane(&format!("{BUILD}\n{lane}"));
    sandbox.write("lanes/demo/spin.c", include_str!("spin.c"));
    available("valgrind").then_some(sandbox)
}

fn with_helper(lane: &str, worker: &str) -> Option<Sandbox> {
    let sandbox = spinning(lane).filter(|_| available("python3"))?;
    sandbox.write("lanes/demo/evidence_lane.py", include_str!("../../helpers/evidence_lane.py"));
    sandbox.write("lanes/demo/worker.py", worker);
    Some(sandbox)
}

/// Each cell's count for each input.
fn counts(sandbox: &Sandbox) -> Vec<f64> {
    let result = sandbox.run("check --gate 'cpu.instructions >= 1' --json").exits(0).json();
    let cells = each(&result["cells"], "/counter_details/cpu.instructions/per_input");
    let inputs = cells.as_array().unwrap().iter().flat_map(|it| it.as_array().unwrap());
    inputs.filter_map(Value::as_f64).collect()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < 0.03, "{actual} is not about {expected}");
}

#[test]
fn threads_and_descendants_count_once_however_they_start() {
    let lane = "axes.how = ['plain', 'thread', 'spawn', 'fork', 'exec']\n\
        variants.a.command = './spin {how} 20'";
    let Some(sandbox) = spinning(lane) else { return };
    let counts = counts(&sandbox);
    assert_eq!(counts.len(), 5);
    counts[1..].iter().for_each(|count| assert_near(*count, 2.0 * counts[0]));
}

#[test]
fn a_worker_counts_its_region_and_the_programs_that_it_runs_there() {
    let worker = "import subprocess\nfrom evidence_lane import serve\n\
        spin = lambda units: subprocess.call(['./spin', 'plain', str(units)])\n\
        serve(setup=lambda case: spin(50), prepare=lambda _: spin(50), inputs=lambda _: [40, 80],\n\
              measure=lambda _, units, recorder: spin(units))";
    let lane = "answer = false\nvariants.a.command = './spin plain 40'\nvariants.b.worker = 'python3 worker.py'";
    let Some(sandbox) = with_helper(lane, worker) else { return };
    let [alone, first, second] = counts(&sandbox)[..] else { panic!() };
    assert_near(first, alone);
    assert_near(second, 2.0 * alone);
}

#[test]
fn a_service_is_counted_with_its_work_after_the_reply_and_without_its_client() {
    let server = "import socket, sys\n\
        def tidy_up(n):\n    return sum(range(n))\n\
        server = socket.create_server(('127.0.0.1', int(sys.argv[1])))\n\
        while True:\n    with server.accept()[0] as client:\n        n = int(client.recv(99) or 0)\n    tidy_up(n)";
    let lane = "axes.n = [100_000, 200_000]\nservice.command = 'python3 worker.py {port}'\n\
        variants.a.command = 'python3 client.py {port} {n}'";
    let Some(sandbox) = with_helper(lane, server) else { return };
    sandbox.write(
        "lanes/demo/client.py",
        "import socket, sys\nit = socket.create_connection(('127.0.0.1', int(sys.argv[1])))\n\
         it.send(sys.argv[2].encode())\nit.recv(1)",
    );
    let [small, large] = counts(&sandbox)[..] else { panic!() };
    assert_near(large, 2.0 * small);
    sandbox
        .run("check --set n=200000 --gate 'cpu.instructions <= n'")
        .exits(1)
        .says("tidy_up (lanes/demo/worker.py:2)");
}

#[test]
fn formulas_and_ratios_pass_and_fail() {
    let lane = "axes.n = [5]\nvariants.a.command = './spin plain {n}'\nvariants.b.command = './spin thread {n}'";
    let Some(sandbox) = spinning(lane) else { return };
    let check = |rule: &str| sandbox.run(&format!("check --gate '{rule}'"));
    check("cpu.instructions <= 4e6 * n").exits(0);
    check("cpu.instructions <= 1e5 * n").exits(1).says("the costliest functions").says("spin:");
    check("cpu.instructions.ratio <= 2.1").exits(0);
    check("cpu.instructions.ratio <= 1.5").exits(1).says("times the instructions of a");
    check("cpu.instructions == 5").exits(2).says("never exact");
}

#[test]
fn instructions_are_counted_only_on_request_and_never_accepted() {
    let Some(sandbox) = spinning("variants.a.command = './spin plain 1'") else { return };
    sandbox.run("check --accept").exits(0).omits("cpu.instructions");
    let accepted = sandbox.read("results/demo/counts.json");
    sandbox.run("check --instructions").exits(0).says("cpu.instructions");
    sandbox.edit("lanes/demo/lane.toml", "variants", "instructions = true\nvariants");
    sandbox.run("check --accept").exits(0).says("cpu.instructions");
    assert_eq!(sandbox.read("results/demo/counts.json"), accepted);
    sandbox.run("time true --instructions --runs 2").exits(0).says("cpu.instructions");
}

#[test]
fn each_obstacle_is_an_error_with_its_cause_and_the_next_step() {
    let lane = "axes.how = ['plain']\ntimeout = '1min'\nvariants.a.command = './spin {how} 5'";
    let Some(sandbox) = spinning(lane) else { return };
    let check = |how: &str| {
        sandbox.run(&format!("check --set how={how} --gate 'cpu.instructions <= 1'")).exits(3)
    };
    check("abandon").says("`spin` was killed before it could report").says("wait for it");
    check("drift").says("`cpu.instructions` is unstable").says("[tolerance]");
    if cfg!(target_arch = "x86_64") {
        check("avx512").says("such as AVX-512").says("target-cpu=native");
    }
}

#[test]
fn a_step_gets_longer_under_valgrind_and_then_times_out_with_that_cause() {
    let lane = "axes.how = ['plain']\ntimeout = '500ms'\nvariants.a.command = './spin {how} 100'";
    let Some(sandbox) = spinning(lane) else { return };
    sandbox.run("check --gate 'cpu.instructions >= 1'").exits(0);
    sandbox
        .run("check --instructions --set how=hang")
        .exits(3)
        .says("too slow under Valgrind")
        .says("50 times");
}

#[test]
fn without_valgrind_only_what_needs_it_is_an_error() {
    let gate = "gates.cost = { metric = 'cpu.instructions', max = 1e9 }";
    let sandbox = Sandbox::with_lane(&format!(
        "variants.a.command = '/bin/sh -c :'\ngates.small = {{ metric = 'memory.peak', max = '1GB' }}\n{gate}"
    ));
    let run = |line: &str| Outcome::of(sandbox.command(line).env("PATH", &sandbox.temporary));
    run("check").exits(3).says("apt-get install valgrind");
    sandbox.edit("lanes/demo/lane.toml", "max = 1e9", "max = 1e9, if_observable = true");
    run("check").exits(0);
    run("init other --with command").exits(0).says("apt-get install valgrind");
    assert!(sandbox.read("lanes/other/lane.toml").contains("# [gates.linear_work]"));
    sandbox.run("check --lane other").exits(0).says("a gate on `cpu.instructions`");
}

#[test]
fn a_command_that_keeps_a_cache_fails_its_gate_and_is_not_called_unstable() {
    let Some(sandbox) = spinning("variants.a.command = 'sh work.sh {scratch}'") else { return };
    sandbox.write(
        "lanes/demo/work.sh",
        "[ -f $1/cache ] || { ./spin plain 100; : > $1/cache; }\n./spin plain 20",
    );
    let warm = counts(&sandbox)[0];
    let check = |limit: f64| sandbox.run(&format!("check --gate 'cpu.instructions <= {limit}'"));
    check((warm * 1.1).round()).exits(0);
    check((warm * 0.9).round()).exits(1);
}

#[test]
fn the_lane_that_init_writes_fails_once_it_is_quadratic() {
    if available("valgrind") && available("python3") {
        let sandbox = Sandbox::new();
        sandbox.run("init demo --with python").exits(0);
        sandbox.edit("lanes/demo/worker.py", "if value in seen:", "if value in list(seen):");
        sandbox
            .run("check")
            .exits(1)
            .says("fail linear_work")
            .says("hash_set (lanes/demo/worker.py:");
    }
}

#[test]
fn a_comparison_of_counts_is_inconclusive_where_nothing_is_counted() {
    if available("git") {
        let sandbox = Sandbox::with_lane("variants.a.command = 'sh {root}/code.sh'");
        sandbox.write("code.sh", ":");
        git(&sandbox, "init --quiet");
        commit(&sandbox);
        let compare = |line| Outcome::of(&mut revisions::command(&sandbox, line));
        compare("HEAD --counts").exits(0).says("INCONCLUSIVE").says("Add --instructions");
        compare("HEAD --counts --strict").exits(1);
        let counted = revisions::repository();
        let outcome = Outcome::of(&mut revisions::command(&counted, "base --counts"));
        outcome.exits(0).says("PASS: 4 unchanged").says("no times were taken");
    }
}
