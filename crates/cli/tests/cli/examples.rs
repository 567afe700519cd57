//! Each example passes as it stands, and fails with its fix taken out.

use crate::needs::{available, python_module};
use crate::sandbox::*;

/// A copy of the example, with links to what it needs from the repository.
pub fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let from = repository().join("examples").join(name).join(".");
    Outcome::of(sandbox.program("cp").arg("-RL").arg(from).arg(".")).exits(0);
    sandbox
}

#[test]
fn django_n_plus_one() {
    if python_module("django") {
        let sandbox = example("django");
        sandbox.run("check").exits(0);
        sandbox.edit("shop/orders.py", ".select_related(\"customer\")", "");
        sandbox
            .run("check")
            .exits(1)
            .says("sql.statements is 11, but must be exactly 1")
            .says("sql.statements is 101")
            .says("100 × SELECT \"shop_customer\"");
    }
}

#[test]
fn node_accidental_quadratic() {
    if available("node") {
        let sandbox = example("node");
        sandbox.run("check").exits(0);
        sandbox.edit(
            "lanes/match_users/lane.toml",
            "variant = \"by_map\"",
            "variant = \"by_find\"",
        );
        sandbox.run("check").exits(1).says("id_reads over users has slope 2.00");
    }
}

#[test]
fn two_command_line_tools() {
    let sandbox = example("commands");
    sandbox.run("check").exits(0);
    sandbox.edit("lanes/count_matches/lane.toml", "\"-c\", \"77\"", "\"-c\", \"7\"");
    sandbox.run("check").exits(1).says("the answer differs");
}

#[test]
fn rust_zero_allocations() {
    let sandbox = example("rust");
    let harness = repository().join("crates/harness");
    sandbox.edit("Cargo.toml", "../../crates/harness", harness.to_str().unwrap());
    sandbox.run("check").exits(0);
    sandbox.edit("lanes/parse_line/lane.toml", "variant = \"borrowed\"", "variant = \"owned\"");
    sandbox.run("check").exits(1).says("alloc.count is");
}
