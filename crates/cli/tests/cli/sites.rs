//! The lines of source behind a count that failed.
#![cfg(target_os = "linux")]

use crate::examples::example;
use crate::needs::{available, python_module};
use crate::revisions::{self, commit, git};
use crate::sandbox::*;

#[test]
fn a_dropped_select_related_is_shown_once_with_its_line_and_its_lost_join() {
    if !python_module("django") || !available("git") {
        return;
    }
    let sandbox = example("django");
    sandbox.run("check --accept").exits(0);
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    sandbox.edit("shop/orders.py", ".select_related(\"customer\")", "");
    let compared = Outcome::of(&mut revisions::command(&sandbox, "HEAD --counts"));
    for failed in [sandbox.run("check"), compared] {
        let failed = failed.exits(1).says("at shop/orders.py:6").says("now without `INNER JOIN");
        assert!(failed.stdout.lines().count() <= 40, "{}", failed.stdout);
    }
    let annotated = Outcome::of(sandbox.command("check").env("GITHUB_ACTIONS", "true"));
    annotated.says("::error file=shop/orders.py,line=6,");
    sandbox.edit("lanes/list_orders/lane.toml", "equals = 1", "min = 1");
    sandbox.run("check --accept").exits(0);
    assert!(!sandbox.read("results/list_orders/counts.json").contains("orders.py"));
}

#[test]
fn file_calls_have_their_lines_in_python_and_node_commands() {
    for (program, file, source) in [
        (
            "python3",
            "app.py",
            "import pathlib\n\nfor _ in range(3): pathlib.Path('data').read_text()",
        ),
        (
            "node",
            "app.mjs",
            "import fs from 'node:fs/promises';\n\nfor (const _ of 'abc') await fs.readFile('data');",
        ),
    ] {
        if available(program) {
            let sandbox = Sandbox::with_lane(&format!(
                "variants.a.command = '{program} {file}'\ncounters.reads = {{ calls = ['open'], under = 'data' }}"
            ));
            sandbox.write("lanes/demo/data", "");
            sandbox.write(&format!("lanes/demo/{file}"), source);
            sandbox
                .run("check --gate 'reads <= 1'")
                .exits(1)
                .says(&format!("/data at lanes/demo/{file}:3"));
        }
    }
}
