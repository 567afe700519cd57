//! The old side gets a copy of node_modules, in which the project's own packages are its own.

use std::os::unix::fs::symlink;

use crate::needs::available;
use crate::revisions::{commit, compare, git};
use crate::sandbox::*;

/// The lane loads an installed plugin, which loads the project's package `@shop/core`.
fn project(top: &str) -> Option<Sandbox> {
    if !(available("git") && available("node")) {
        return None;
    }
    let sandbox = Sandbox::with_lane(&format!("{top}\nvariants.a.command = 'node main.js'"));
    sandbox.write("lanes/demo/main.js", "console.log(require('plugin'))");
    sandbox.write("packages/core/index.js", "module.exports = 'before'");
    sandbox.write("package.json", r#"{"dependencies": {"@shop/core": "file:packages/core"}}"#);
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.write("node_modules/plugin/index.js", "module.exports = require('@shop/core')");
    std::fs::create_dir(sandbox.root.join("node_modules/@shop")).unwrap();
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    Some(sandbox)
}

fn link_core(sandbox: &Sandbox, target: impl AsRef<std::path::Path>) {
    symlink(target, sandbox.root.join("node_modules/@shop/core")).unwrap();
}

fn sees_a_change(sandbox: &Sandbox) {
    sandbox.write("packages/core/index.js", "module.exports = 'now'");
    compare(sandbox, "HEAD --runs 1").exits(1).says(r"`now\n` instead of `before\n`");
}

#[test]
fn relative_and_absolute_workspace_links_lead_to_each_side() {
    let Some(sandbox) = project("") else { return };
    link_core(&sandbox, "../../packages/core");
    compare(&sandbox, "HEAD --runs 1").exits(0);
    sees_a_change(&sandbox);
    std::fs::remove_file(sandbox.root.join("node_modules/@shop/core")).unwrap();
    link_core(&sandbox, sandbox.root.join("packages/core"));
    sees_a_change(&sandbox);

    sandbox.write("node_modules/plugin/index.js", "module.exports = 'installed since'");
    compare(&sandbox, "HEAD --runs 1").exits(0);
}

#[test]
fn a_package_that_pnpm_copied_from_the_project_is_each_sides_own() {
    let Some(sandbox) = project("") else { return };
    let copy = ".pnpm/@shop+core@file+packages+core/node_modules/@shop/core";
    sandbox.write(&format!("node_modules/{copy}/index.js"), "module.exports = 'now'");
    link_core(&sandbox, format!("../{copy}"));
    sees_a_change(&sandbox);
}

#[test]
fn an_old_build_cannot_write_into_the_users_packages() {
    let Some(sandbox) = project("build = 'sh build.sh'") else { return };
    link_core(&sandbox, "../../packages/core");
    let overwrites =
        "cd ../../node_modules; echo 'module.exports = 1' > plugin/index.js; rm -r @shop/core/";
    sandbox.write("lanes/demo/build.sh", format!("{overwrites}; true"));
    commit(&sandbox);
    sandbox.write("lanes/demo/build.sh", "");
    compare(&sandbox, "HEAD --runs 1").exits(1).says(r"`before\n` instead of `1\n`");
}

#[test]
fn a_package_that_the_revision_locks_at_another_version_is_not_lent_to_it() {
    let Some(sandbox) = project("") else { return };
    link_core(&sandbox, "../../packages/core");
    let lock = r#"{"packages": {"node_modules/plugin": {"version": "1"}, "node_modules/linter": {"version": "7"}}}"#;
    sandbox.write("package-lock.json", lock);
    commit(&sandbox);
    sandbox.edit("package-lock.json", "7", "8");
    compare(&sandbox, "HEAD --runs 1").exits(0);
    sandbox.edit("package-lock.json", "1", "2");
    compare(&sandbox, "HEAD --runs 1").exits(3).says("node_modules/plugin").says("npm ci");
}
