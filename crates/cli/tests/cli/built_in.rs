//! The built-in lanes, from a folder that has no project.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::sandbox::*;

#[test]
fn recall_gives_the_reference_answers_for_files_named_from_where_the_user_stands() {
    let sandbox = Sandbox::new();
    for name in ["gaussian", "repeats", "near_ties", "all_negative"] {
        let reference = |suffix| {
            std::fs::read(
                repository()
                    .join(format!("lanes/long_context_cost/tests/reference/{name}.{suffix}")),
            )
            .unwrap()
        };
        sandbox.write("lanes/.keep", "");
        sandbox.write("data/v.npy", reference("vault.npy"));
        sandbox.write("data/q.npy", reference("queries.npy"));
        let mut command = sandbox.command(
            "check --lane long_context_cost --set content=v.npy --set queries=q.npy --json",
        );
        let result = Outcome::of(command.current_dir(sandbox.root.join("data"))).exits(0).json();
        assert_eq!(result["selection"]["axes"]["n"], json!([10, 100, 203]));
        let whole: Vec<_> = result["cells"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|cell| cell["params"]["n"] == 203)
            .collect();
        assert_eq!(whole.len(), result["rules"]["variants"].as_object().unwrap().len());
        assert!(
            whole
                .iter()
                .all(|cell| cell["answer"] == hex::encode(Sha256::digest(reference("top5.txt"))))
        );
    }
}

#[test]
fn a_bad_data_file_is_bad_input() {
    let sandbox = Sandbox::new();
    let mut vault = std::fs::read(
        repository().join("lanes/long_context_cost/tests/reference/gaussian.vault.npy"),
    )
    .unwrap();
    vault[128 + 150 * 128..][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    sandbox.write("v.npy", vault);
    sandbox
        .run("run --lane long_context_cost --set content=v.npy")
        .exits(2)
        .says("row 150, component 0 is NaN");
    sandbox
        .run("run --lane long_context_cost --set content=v.npy --set n=204")
        .exits(2)
        .says("only 203 rows");
    assert!(!sandbox.has("results"));
}

#[test]
fn recall_labels_its_extrapolations() {
    let line = "run --lane long_context_cost --variant scalar --variant bounded --set content=gaussian --set n=100,20000 --set queries=2 --runs 2";
    Sandbox::new().run(line).exits(0).says("~ Extrapolated");
}

#[test]
fn start_up_is_held_to_a_time_budget_and_runs_with_the_real_tool() {
    let sandbox = Sandbox::new();
    let line = "run --lane session_startup --set sessions=3 --set tool=zlib --runs 1";
    sandbox.run(&format!("{line} --gate 'time.p50 <= 1h'")).exits(0).says("residual");
    sandbox
        .run(&format!("{line} --variant inventory_only --gate 'time.p50 <= 1µs'"))
        .exits(1)
        .says("must be at most 1.00 µs");
}
