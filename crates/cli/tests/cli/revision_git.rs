//! `evidence compare REF` in the states that git leaves a repository in.

use crate::needs::available;
use crate::revision_lanes::MORE_OPS;
use crate::revisions::{command, commit, compare, git, repository};
use crate::sandbox::*;

#[test]
fn a_hooks_variables_reach_no_program_and_provenance_stays_right() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    let checks = "test -z \"$GIT_DIR$GIT_INDEX_FILE$GIT_WORK_TREE\" || exit 1\n";
    sandbox.write("code.sh", checks);
    commit(&sandbox);
    let (head, top) = (git(&sandbox, "rev-parse HEAD"), sandbox.root.to_str().unwrap());
    let in_hook = |folder: &str, variables: &[(&str, &str)]| {
        let mut command = command(&sandbox, "HEAD --runs 1 --json");
        command.current_dir(sandbox.root.join(folder)).envs(variables.iter().copied());
        let commit = &Outcome::of(&mut command).exits(0).json()["new"]["commit"];
        assert_eq!(*commit, serde_json::json!({"hash": head.trim(), "dirty": false}));
    };
    let relative = [("GIT_DIR", ".git"), ("GIT_INDEX_FILE", ".git/index"), ("GIT_WORK_TREE", ".")];
    in_hook(".", &relative);
    in_hook("lanes/demo", &relative);
    in_hook("lanes/demo", &[("GIT_DIR", &format!("{top}/.git"))]);
    std::fs::rename(sandbox.root.join(".git"), sandbox.root.with_file_name("bare")).unwrap();
    in_hook("lanes", &[("GIT_DIR", "../../bare"), ("GIT_WORK_TREE", "..")]);
}

#[test]
fn a_submodule_that_is_initialised_later_reaches_the_old_tree() {
    if !available("git") {
        return;
    }
    let (sandbox, library) = (repository(), repository());
    std::os::unix::fs::symlink(&library.root, sandbox.root.with_file_name("library")).unwrap();
    git(&sandbox, "-c protocol.file.allow=always submodule --quiet add ../library vendor");
    sandbox.write("code.sh", ". ../../vendor/code.sh");
    commit(&sandbox);
    git(&sandbox, "submodule --quiet deinit vendor");
    compare(&sandbox, "HEAD --runs 1").exits(3);
    git(&sandbox, "-c protocol.file.allow=always submodule --quiet update --init");
    compare(&sandbox, "HEAD --runs 1").exits(0);
    sandbox.write("vendor/code.sh", MORE_OPS);
    let mut in_hook = command(&sandbox, "HEAD --runs 1");
    in_hook.env("GIT_DIR", sandbox.root.join(".git")).env("GIT_WORK_TREE", &sandbox.root);
    Outcome::of(&mut in_hook).exits(1).says("ops went from 1 to 9");
}

#[test]
fn a_binary_file_that_was_only_touched_is_unchanged() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.write("lanes/demo/data.bin", [0, 1, 2]);
    commit(&sandbox);
    let file = std::fs::File::open(sandbox.root.join("lanes/demo/data.bin")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    compare(&sandbox, "HEAD --runs 1").exits(0);
    sandbox.edit("lanes/demo/lane.toml", "axes.n", "axes.m = [1, 2]\naxes.n");
    compare(&sandbox, "HEAD --runs 1").exits(0);
}

#[test]
fn a_branch_that_only_the_remote_has_is_found() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    git(&sandbox, "update-ref refs/remotes/origin/trunk HEAD");
    sandbox.write("code.sh", MORE_OPS);
    commit(&sandbox);
    compare(&sandbox, "trunk... --runs 1").exits(1);
    compare(&sandbox, "trunk --runs 1").exits(1);
    git(&sandbox, "update-ref refs/remotes/origin/base HEAD");
    compare(&sandbox, "base~1").exits(2).says("cannot find the revision");
}

#[test]
fn a_cache_folder_inside_the_repository_does_not_hold_the_old_tree() {
    if !available("git") {
        return;
    }
    let sandbox = repository();
    sandbox.script("at=$PWD; while [ -n \"$at\" ]; do [ -e \"$at/new.sh\" ] && . \"$at/new.sh\"; at=${at%/*}; done");
    commit(&sandbox);
    sandbox.write("new.sh", MORE_OPS);
    let mut command = command(&sandbox, "HEAD --runs 1");
    command.env("XDG_CACHE_HOME", sandbox.root.join(".cache"));
    Outcome::of(&mut command).exits(1).says("ops went from 1 to 9");
    assert!(!sandbox.has(".cache"));
    command.env("TMPDIR", sandbox.root.join("lanes"));
    Outcome::of(&mut command).exits(2).says("outside the repository");
}
