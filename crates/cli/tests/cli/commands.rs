//! Command variants, their hooks and services, and `evidence time`.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::needs::available;
use crate::sandbox::*;

fn command(top: &str, variant: &str) -> Sandbox {
    Sandbox::with_lane(&format!("{top}\n[variants.a]\n{variant}"))
}

#[test]
fn hooks_run_when_they_should_and_cleanup_runs_whatever_happened() {
    let hooks = ["build", "setup", "prepare", "cleanup"]
        .map(|hook| format!("{hook} = 'echo {hook} >> log'\n"))
        .concat();
    let sandbox = command(
        &format!("shell = true\n{hooks}"),
        "command = 'echo sample >> log; test ! -e broken'",
    );
    sandbox.run("run --runs 1").exits(0);
    let log = sandbox.read("lanes/demo/log").replace("prepare\nsample\n", "");
    assert_eq!(log, "build\nsetup\ncleanup\n");
    sandbox.write("lanes/demo/broken", "");
    sandbox.run("run").exits(3).says("`sh` exited with code 1");
    assert!(sandbox.read("lanes/demo/log").ends_with("setup\nprepare\nsample\ncleanup\n"));
}

#[test]
fn variants_share_a_setup_only_when_asked() {
    for (share, setups) in [(false, 2), (true, 1)] {
        let top = format!(
            "share_setup = {share}\nshell = true\nsetup = 'echo {{cell}} >> log; echo hi > {{scratch}}/f'"
        );
        let sandbox =
            command(&top, "command = 'cat {scratch}/f'\n[variants.b]\ncommand = 'echo hi'");
        sandbox.run("check").exits(0);
        assert_eq!(sandbox.read("lanes/demo/log").lines().count(), setups);
    }
}

#[test]
fn stdin_environment_exit_codes_and_own_counters_reach_the_result() {
    let script = r#"command = ['sh', '-c', 'cat; echo $WORD; printf "rows 2 first half\nrows 3\n" >> "$EVIDENCE_COUNTERS"; exit 4']"#;
    let sandbox =
        command("env.WORD = 'word'", &format!("{script}\nstdin = 'in.txt'\nexit_codes = [4]"));
    sandbox.write("lanes/demo/in.txt", "input ");
    sandbox.run("run --runs 2").exits(0);
    let cell = &sandbox.latest()["cells"][0];
    assert_eq!(cell["answer"], hex::encode(Sha256::digest("input word\n")));
    assert_eq!(
        (&cell["counters"], &cell["counter_details"]["rows"]["labels"]),
        (&json!({"rows": 5}), &json!({"first half": 2}))
    );
    assert!(cell["runs"][0]["user_ns"].is_u64() && cell["runs"][0]["system_ns"].is_u64());
    sandbox.edit("lanes/demo/lane.toml", "rows 3", "rows many");
    sandbox.run("check").exits(3).says("line 2 of $EVIDENCE_COUNTERS");
}

#[test]
fn an_answer_file_must_really_be_written() {
    let sandbox = command(
        "shell = true",
        "command = 'echo noise $$; echo hi > out'\nanswer_file = 'out'\n[variants.b]\ncommand = 'echo hi'",
    );
    sandbox.run("run --runs 1").exits(0);
    sandbox.edit("lanes/demo/lane.toml", "echo hi > out", "true");
    sandbox.run("check").exits(3).says("did not write");
}

#[test]
fn a_program_that_cannot_start_says_why() {
    command("", "command = 'no-such-program'").run("run").exits(3).says("it is not on PATH");
    command("build = ['sh', '-c', 'echo no compiler >&2; exit 1']", "command = 'true'")
        .run("run")
        .exits(3)
        .says("no compiler");
}

#[test]
fn a_small_command_after_a_large_one_has_its_own_peak_memory() {
    let large = "command = ['sh', '-c', 'x=$(head -c 60000000 /dev/zero | tr \"\\\\0\" x)']";
    let sandbox = command("", &format!("{large}\n[variants.small]\ncommand = 'true'"));
    sandbox.run("run --runs 1").exits(0);
    let peak = |cell: usize| sandbox.latest()["cells"][cell]["peak_rss_bytes"].as_u64().unwrap();
    assert!(peak(0) > 50_000_000, "{}", peak(0));
    // Even `true` needs some memory. A peak of 0 would mean that it was not measured.
    assert!((100_000..8_000_000).contains(&peak(1)), "{}", peak(1));
}

#[test]
fn the_peak_of_a_later_sample_is_seen() {
    // The three counting executions and the first timed one stay small.
    let grows =
        r#"echo >> log; test $(wc -l < log) -lt 5 || x=$(head -c 12000000 /dev/zero | tr "\0" x)"#;
    let sandbox = command("shell = true", &format!("command = '{grows}'"));
    sandbox.run("run --runs 1").exits(0);
    assert!(sandbox.latest()["cells"][0]["peak_rss_bytes"].as_f64().unwrap() > 2e7);
}

#[test]
fn a_job_that_makes_stderr_non_blocking_does_not_affect_the_next() {
    if available("python3") {
        let script = "import os; print(os.get_blocking(2))";
        let sandbox = command(
            "setup = ['python3', '-c', 'import os; os.set_blocking(2, False)']",
            &format!(
                "command = ['python3', '-c', '{script}']\n[variants.b]\ncommand = 'echo True'"
            ),
        );
        sandbox.run("check").exits(0);
    }
}

#[test]
fn a_statement_filter_sees_quoted_names_that_the_stored_label_hides() {
    let script = r#"command = ['sh', '-c', 'echo sql.statements 1 SELECT 1 WHERE 2 = \"key\" >> "$EVIDENCE_COUNTERS"']"#;
    let sandbox = command("counters.keys.statements = 'key'", script);
    let cell = &sandbox.run("run --runs 1 --json").exits(0).json()["cells"][0];
    assert_eq!(cell["counter_details"]["keys"]["labels"], json!({ "SELECT ? WHERE ? = ?": 1 }));
}

#[test]
fn a_supervisor_is_reused_and_carries_no_output_over() {
    let sandbox = command(
        "shell = true\naxes.n = [1, 2, 3]",
        "command = 'echo $PPID >> parents; echo said {n} >&2; test {n} -lt 3'",
    );
    sandbox.run("check").exits(3).says("said 3").omits("said 2");
    let parents = sandbox.read("lanes/demo/parents");
    assert_eq!(parents.lines().collect::<std::collections::HashSet<_>>().len(), 1);
}

#[test]
fn a_flood_of_output_blocks_nothing_and_fits_in_little_memory() {
    let sandbox = command(
        "shell = true",
        "command = 'head -c 200000000 /dev/zero; head -c 200000000 /dev/zero >&2'",
    );
    let script = "ulimit -d 120000; exec \"$0\" run --runs 1";
    Outcome::of(sandbox.program("sh").args(["-c", script, EVIDENCE])).exits(0);
}

#[test]
fn a_service_is_up_beside_its_cell_and_ends_with_it() {
    let service = "service = { command = 'echo $$ >> pids; echo {port} > {scratch}/{port}; exec sleep 600', ready = 'test -s {scratch}/{port}' }";
    let sandbox =
        command(&format!("shell = true\n{service}"), "command = 'grep -c {port} {scratch}/{port}'");
    sandbox.run("run --runs 2").exits(0);
    assert_eq!(sandbox.survivors(), [0; 0]);
    command("service = { command = 'sleep 600', ready = '/health' }", "command = 'true'")
        .run("check")
        .exits(3)
        .says("the `ready` command `/health` could not start");
    sandbox.edit("lanes/demo/lane.toml", "echo $$ >> pids;", "echo port taken; exit 7;");
    sandbox.run("run").exits(3).says("the service exited with code 7 port taken");
}

#[test]
fn time_needs_no_project_and_points_out_differing_output() {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .run("time 'echo a' 'echo b' --runs 5")
        .exits(0)
        .says("95% interval")
        .says("The output differs");
    assert!(outcome.stdout.lines().all(|line| line.chars().count() <= 100));
    sandbox.run("time 'echo a' 'echo b' --same-answer").exits(1);
    sandbox.run("time 'echo a | cat'").exits(2).says("--shell");
    sandbox.run(r#"time "awk 'BEGIN{print}{next}'" true true --runs 1"#).exits(0).says("true (3)");
    let swept = sandbox.run("time 'seq {n}' --set n=1,2,3 --runs 2 --json").exits(0).json();
    assert_eq!(swept["slopes"][0]["axis"], "n");
    assert!(
        std::fs::read_dir(&sandbox.root).unwrap().next().is_none() && sandbox.scratch_is_empty()
    );
}

#[test]
fn time_saves_itself_as_a_lane_that_runs_in_the_same_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("data.txt", "x\n");
    sandbox.run("time 'cat data.txt' 'echo x' --same-answer --runs 1 --save-lane demo").exits(0);
    sandbox.run("check").exits(0);
    sandbox.run("time true --save-lane demo").exits(2).says("already exists");
}
