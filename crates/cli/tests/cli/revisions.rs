//! `evidence compare REF`.

use nix::sys::signal::Signal;

use crate::needs::available;
use crate::sandbox::*;

pub fn git(sandbox: &Sandbox, line: &str) -> String {
    let mut command = sandbox.program("git");
    command.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]);
    Outcome::of(command.args(line.split(' '))).exits(0).stdout
}

pub fn commit(sandbox: &Sandbox) {
    git(sandbox, "add --all");
    git(sandbox, "commit --quiet --allow-empty --message change");
}

/// The code under test is `code.sh`, outside the lane. The branch `base` is its first commit.
pub fn repository() -> Sandbox {
    let sandbox = Sandbox::scripted(
        "axes.n = [1, 2]\nbuild = ['sh', '-c', '. ../../code.sh; test -e built || echo >> \"$BUILDS\"; touch built']",
        ". ../../code.sh",
    );
    sandbox.write("code.sh", "");
    sandbox.write(".gitignore", "built\nhung\npids\n");
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    git(&sandbox, "branch base");
    sandbox
}

pub fn command(sandbox: &Sandbox, line: &str) -> std::process::Command {
    let mut command = sandbox.command(&format!("compare {line}"));
    command
        .env("XDG_CACHE_HOME", sandbox.root.with_file_name("cache"))
        .env("BUILDS", sandbox.root.with_file_name("builds"));
    command
}

pub fn compare(sandbox: &Sandbox, line: &str) -> Outcome {
    Outcome::of(&mut command(sandbox, line))
}

#[test]
fn each_kind_of_regression_exits_1_and_the_old_build_is_reused() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    compare(&sandbox, "base").exits(0).says("4 unchanged");
    sandbox.write(
        "code.sh",
        "nanoseconds() { [ $variant$n = b2 ] && echo 2100000 || echo $((n * 1000000)); }",
    );
    let markdown = compare(&sandbox, "base --format markdown").exits(1).stdout;
    let (regressions, folded) = markdown.split_once("<details><summary>3 cells").unwrap();
    assert!(
        regressions.contains("| b n=2 | regressed | 2.00 → 2.10 ms | +5.0% |")
            && folded.contains("| a n=1 | unchanged")
    );
    compare(&sandbox, "base --margin 10").exits(0);

    sandbox.write("code.sh", r#"counters() { echo '"ops": {"total": 2}'; }"#);
    compare(&sandbox, "base --runs 2").exits(1).says("ops went from 1 to 2");
    sandbox.write("code.sh", "answer() { echo new; }");
    compare(&sandbox, "base --runs 2")
        .exits(1)
        .says("the answer changed: line 1, byte 1 has `new` instead of `same`");
    compare(&sandbox, "base --runs 2 --allow-answer-change").exits(0);
    assert_eq!(sandbox.read("../builds").len(), 2, "one real build for each side");
}

#[test]
fn three_dots_mean_the_merge_base() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    git(&sandbox, "checkout --quiet -b other");
    sandbox.write("code.sh", "answer() { echo other; }");
    commit(&sandbox);
    git(&sandbox, "checkout --quiet base");
    compare(&sandbox, "other --runs 1").exits(1);
    compare(&sandbox, "other... --runs 1").exits(0);
    compare(&sandbox, "nowhere").exits(2).says("cannot find the revision");
}

#[test]
fn search_paths_into_the_tree_lead_to_each_side_and_a_written_path_is_refused() {
    if !available("git") {
        return;
    }
    let sandbox = Sandbox::scripted("env.DATA = '{root}'", ". \"$RUBYLIB/code.sh\"");
    sandbox.write("src/code.sh", "");
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    sandbox.write("src/code.sh", r#"counters() { echo '"ops": {"total": 2}'; }"#);
    Outcome::of(command(&sandbox, "HEAD --runs 1").env("RUBYLIB", sandbox.root.join("src")))
        .exits(1)
        .says("ops went from 1 to 2");
    sandbox.edit("lanes/demo/lane.toml", "{root}", sandbox.root.to_str().unwrap());
    commit(&sandbox);
    compare(&sandbox, "HEAD").exits(2).says("the very same program");
}

#[test]
fn a_gated_counter_that_neither_side_could_see_is_an_error() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    let rules = "counters.reads.under = 'dta'\ngates.g = { metric = 'reads', max = 0 }\naxes.n";
    sandbox.edit("lanes/demo/lane.toml", "axes.n", rules);
    compare(&sandbox, "base --runs 1").exits(3).says("`reads` is absent on both sides");
}

#[test]
fn a_failed_old_build_exits_3_and_a_shallow_clone_2() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.write("code.sh", "echo does not compile >&2; exit 1");
    commit(&sandbox);
    sandbox.write("code.sh", "");
    compare(&sandbox, "HEAD").exits(3).says("on the old side").says("does not compile");
    sandbox.write(".git/shallow", git(&sandbox, "rev-parse HEAD"));
    compare(&sandbox, "HEAD~1").exits(2).says("git fetch --unshallow");
}

#[test]
fn ctrl_c_leaves_the_tree_index_stash_and_worktrees_as_they_were() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.write("code.sh", "# stashed");
    git(&sandbox, "stash --quiet");
    sandbox.write("code.sh", "# staged");
    git(&sandbox, "add code.sh");
    sandbox.write("code.sh", "on_setup() { touch hung; sleep 600; }");
    let state = || {
        ["--no-optional-locks status --porcelain", "stash list", "worktree list", "diff --cached"]
            .map(|it| git(&sandbox, it))
    };
    let (before, index) = (state(), std::fs::read(sandbox.root.join(".git/index")).unwrap());
    let child = command(&sandbox, "base").stdout(std::process::Stdio::null()).spawn().unwrap();
    eventually("the new side hangs", || sandbox.has("lanes/demo/hung"));
    signal(&child, Signal::SIGINT);
    Outcome::after(child).exits(130);
    assert_eq!((std::fs::read(sandbox.root.join(".git/index")).unwrap(), state()), (index, before));
}

#[test]
fn a_saved_comparison_holds_both_records_and_renders_without_measuring() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.write("code.sh", "nanoseconds() { echo $((n * 2000000)); }");
    let printed = compare(&sandbox, "base --format markdown --save change").exits(1).stdout;
    let path = "results/demo/change.json";
    sandbox.run(&format!("validate {path}")).exits(0);
    assert_eq!(sandbox.run(&format!("report {path}")).exits(0).stdout + "\n", printed);
    let saved: serde_json::Value = serde_json::from_str(&sandbox.read(path)).unwrap();
    let first_sample = |side: &str| &saved["sides"][side]["cells"][0]["runs"][0]["samples_ns"][0];
    assert_eq!([first_sample("old"), first_sample("new")], [1_000_000, 2_000_000]);
    sandbox.write("notes.md", format!("<!-- evidence: {path} -->\n<!-- /evidence -->\n"));
    sandbox.run("docs notes.md").exits(0);
    assert!(sandbox.read("notes.md").contains("| a n=1 | regressed | 1.00 → 2.00 ms | +100% |"));

    let good = sandbox.read(path);
    sandbox.write("code.sh", "on_setup() { exit 4; }");
    compare(&sandbox, "base --save change").exits(3).says("was not saved");
    sandbox.run("run --save change").exits(2).says("another kind of file");
    assert_eq!(sandbox.read(path), good);
    sandbox.write("broken.json", good.replace("\"round\": 0", "\"round\": \"first\""));
    sandbox.run("validate broken.json").exits(1).says("/runs/0/round");
    sandbox.edit(path, "\"fail\"", "\"pass\"");
    sandbox.run(&format!("validate {path}")).exits(1).says("its status hides");
}

#[test]
fn a_size_a_variant_or_a_lane_that_disappears_fails_unless_that_is_allowed() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    let file = sandbox.read("lanes/demo/lane.toml");
    for (from, to, gone) in
        [("[1, 2]", "[1]", "a n=2 removed"), ("variants.b", "variants.c", "b n=1 removed")]
    {
        sandbox.write("lanes/demo/lane.toml", file.replace(from, to));
        compare(&sandbox, "base --runs 1").exits(1).says(gone).says("--allow-removed");
        compare(&sandbox, "base --runs 1 --allow-removed").exits(0).says(gone);
    }
    sandbox.write("lanes/demo/lane.toml", file.replace("axes.n", "axes.m = [7]\naxes.n"));
    compare(&sandbox, "base --runs 1 --set n=2").exits(0).omits("removed");

    sandbox.write("lanes/demo/lane.toml", file);
    sandbox.write("lanes/other/lane.toml", "variants.a.command = 'true'");
    commit(&sandbox);
    std::fs::remove_dir_all(sandbox.root.join("lanes/other")).unwrap();
    compare(&sandbox, "HEAD --runs 1").exits(1).says("other").says("(every cell) removed");
    compare(&sandbox, "HEAD --runs 1 --lane demo").exits(0);
    compare(&sandbox, "HEAD --runs 1 --allow-removed").exits(0);
}

#[test]
fn a_counter_that_appears_and_a_broken_gate_each_fail() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.write(
        "code.sh",
        r#"counters() { echo '"ops": {"total": '$n'}, "misses": {"total": 500}'; }"#,
    );
    compare(&sandbox, "base --runs 1").exits(1).says("misses is new, at 500");
    compare(&sandbox, "base --runs 1 --allow-new-counters").exits(0);
    sandbox.write("code.sh", "");
    sandbox.edit("lanes/demo/lane.toml", "axes.n", "gates.g = { metric = 'ops', max = 1 }\naxes.n");
    compare(&sandbox, "base --runs 1").exits(1).says("a n=2: ops is 2").says("1 gate failed");
}
