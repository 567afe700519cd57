//! Which copy of a lane the old side of a comparison runs, and how it is measured.

use evidence_project::Revision;

use crate::needs::available;
use crate::revisions::{commit, compare, git, repository};
use crate::sandbox::*;

const LANE: &str = "lanes/demo/lane.toml";
pub const MORE_OPS: &str = r#"counters() { echo '"ops": {"total": 9}'; }"#;

#[test]
fn each_side_runs_its_own_copy_unless_the_lane_only_measures() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.script(&format!(". ../../code.sh; {MORE_OPS}"));
    compare(&sandbox, "base --runs 1").exits(1).says("ops went from 1 to 9");
    sandbox.write("README.md", "changed too");
    compare(&sandbox, "base --runs 1").exits(1).says("ops went from 1 to 9");
    sandbox.edit(LANE, "axes.n", "compare.under_test = false\naxes.n");
    compare(&sandbox, "base --runs 1").exits(0);
}

#[test]
fn a_lane_that_the_revision_lacks_is_laid_over_it() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    git(&sandbox, "mv lanes/demo lanes/renamed");
    sandbox.write("code.sh", MORE_OPS);
    compare(&sandbox, "base --runs 1 --lane renamed").exits(1).says("ops went from 1 to 9");
    assert_eq!(Revision::find(&sandbox.root, "base").unwrap().lane_names().unwrap(), ["demo"]);
    sandbox.edit("lanes/renamed/lane.toml", "axes.n", "compare.under_test = true\naxes.n");
    compare(&sandbox, "base --lane renamed").says("nothing to compare");
}

#[test]
fn an_unreadable_old_lane_file_is_named_with_the_way_around_it() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.edit(LANE, "axes.n", "axis.n");
    commit(&sandbox);
    sandbox.edit(LANE, "axis.n", "axes.n");
    compare(&sandbox, "HEAD").exits(2).says("unknown key `axis`").says("under_test = false");
    sandbox.edit(LANE, "axes.n", "compare.under_test = false\naxes.n");
    compare(&sandbox, "HEAD --runs 1").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn new_gates_and_filters_measure_the_old_side_too() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    let declared = r#""protocol": 1, "gates": {"g": {"metric": "proc.spawn", "max": 9}}"#;
    sandbox.edit("lanes/demo/worker.sh", r#""protocol": 1"#, declared);
    let compared = compare(&sandbox, "base --runs 1 --save gated").exits(0);
    compared.omits("proc.spawn");
    assert!(sandbox.read("results/demo/gated.json").matches("\"proc.spawn\": 0").count() >= 8);

    // The gate moves from the worker to the file, and a filter joins it.
    commit(&sandbox);
    sandbox.edit("lanes/demo/worker.sh", declared, r#""protocol": 1"#);
    let rules = "counters.reads.under = '.'\ngates.g = { metric = 'reads', max = 9 }\naxes.n";
    sandbox.edit(LANE, "axes.n", rules);
    compare(&sandbox, "HEAD --runs 1").exits(0);
}

#[test]
fn new_values_axes_and_variants_are_ordinary() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    let added = "axes.n = [1, 2, 3]\naxes.m = [5, 6]\nenv.M = '{m}'";
    sandbox.edit(LANE, "axes.n = [1, 2]", added);
    sandbox.write(LANE, sandbox.read(LANE) + "[variants.c]\nworker = 'sh worker.sh'\n");
    sandbox.write("code.sh", "on_setup() { test -n \"$M\" || exit 1; }");
    git(&sandbox, "commit --quiet --message code code.sh");
    compare(&sandbox, "HEAD --runs 1").exits(0).says("6 added");
    sandbox.write("code.sh", MORE_OPS);
    compare(&sandbox, "HEAD --runs 1").exits(1).says("ops went from 3 to 9");

    sandbox.script(". ../../code.sh; : \"$M\"");
    compare(&sandbox, "HEAD").exits(2).says("the new axis `m`").says("under_test = false");
    sandbox.edit(LANE, "[5, 6]", "[5]");
    compare(&sandbox, "HEAD --runs 1").exits(1).says("ops went from 3 to 9");
}

#[test]
fn a_program_that_owes_nothing_to_either_tree_is_refused() {
    if !available("git") {
        return;
    }
    let sandbox = Sandbox::with_lane("variants.a.command = 'echo one'");
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    compare(&sandbox, "HEAD").exits(2).says("`a` names nothing in the tree");
    compare(&sandbox, "HEAD --lane session_startup").exits(2).says("built into evidence");
    sandbox.edit(LANE, "one", "two");
    compare(&sandbox, "HEAD --runs 1").exits(1).says("the answer changed");
}

#[test]
fn a_shared_file_that_git_ignores_is_there_on_the_old_side() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.write(".git/info/exclude", "data\n");
    sandbox.write("data/input.sh", "");
    sandbox.script(". ../../data/input.sh");
    commit(&sandbox);
    compare(&sandbox, "HEAD --runs 1").exits(3).says("on the old side");
    sandbox.edit(LANE, "axes.n", "compare.shared = ['data/']\naxes.n");
    compare(&sandbox, "HEAD --runs 1").exits(0);
}
