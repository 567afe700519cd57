//! `cleanup` when `evidence` is killed.

use nix::sys::signal::Signal;

use crate::sandbox::*;

/// `setup` leaves a daemon. Each `cleanup` logs whether that and the scratch folder are still there.
fn lane(command: &str, in_cleanup: &str) -> Sandbox {
    let sandbox = Sandbox::with_lane(&format!(
        "axes.n = [1, 2]\nvariants.a.command = ['sh', '-c', '{command}']\n\
         setup = ['sh', '-c', 'sleep 600 & echo $! | tee -a pids > {{scratch}}/pid']\n\
         cleanup = ['sh', '-c', '{in_cleanup}; kill -0 $(cat {{scratch}}/pid) && echo {{n}} >> log']"
    ));
    sandbox.write("lanes/demo/log", "");
    sandbox
}

/// Kills the command once the lane has made the file `hung`, and returns the log of clean-ups.
fn log_after_a_kill(sandbox: &Sandbox, line: &str) -> String {
    let child = sandbox.spawn(line);
    eventually("the lane hangs", || sandbox.has("lanes/demo/hung"));
    signal(&child, Signal::SIGKILL);
    Outcome::after(child);
    // The next command must wait for the clean-ups, and not remove their scratch folders.
    sandbox.write("lanes/other/lane.toml", "variants.a.command = 'true'");
    sandbox.run("run --runs 1 --lane other").exits(0);
    let log = sandbox.read("lanes/demo/log");
    eventually("the daemons end", || sandbox.survivors().is_empty());
    log
}

#[test]
fn every_pending_cleanup_runs_once_after_a_sigkill_while_the_daemons_are_up() {
    let sandbox = lane("[ {n} = 1 ] || (touch hung; sleep 600)", "true");
    assert_eq!(log_after_a_kill(&sandbox, "run --runs 1"), "2\n1\n");
}

#[test]
fn a_cleanup_that_is_under_way_finishes_and_is_not_repeated() {
    let sandbox = lane("true", "echo begun >> log; touch hung; sleep 1");
    let log = log_after_a_kill(&sandbox, "check --set n=1");
    assert_eq!(log, "begun\n1\n");
}

#[test]
fn without_a_kill_each_cleanup_runs_once() {
    let sandbox = lane("true", "true");
    sandbox.run("run --runs 1").exits(0);
    assert_eq!(sandbox.read("lanes/demo/log"), "1\n2\n");
}
