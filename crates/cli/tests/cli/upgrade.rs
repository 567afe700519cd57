//! A project that was set up with release 0.1.0 goes on working: its stored files, its documents,
//! and its lanes with the copies of the worker libraries that it has.

use std::path::{Path, PathBuf};
use std::process::Command;

use evidence_analysis::{Policy, judge, under_new_rules};
use evidence_project::store::{self, Any};
use serde_json::{Value, json};

use crate::needs::{available, commit_in_history, python_module};
use crate::sandbox::*;

/// The commit of release 0.1.0.
const RELEASE: &str = "f9f6db94aec5e7e3f3cd438a6b2ac47622884b61";
/// The folders in which that commit keeps results and accepted counts.
const STORES: [&str; 3] = ["benches/self/results", "examples/recall_peers/results", "results"];

/// The JSON files at any depth below `folder`, in order.
fn json_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(json_files(&path));
        } else if path.extension().is_some_and(|it| it == "json") {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn stored_files(root: &Path) -> Vec<PathBuf> {
    STORES.iter().flat_map(|store| json_files(&root.join(store))).collect()
}

fn validates_and_renders(sandbox: &Sandbox, file: &Path) {
    let run = |line: &str| Outcome::of(sandbox.command(line).arg(file)).exits(0);
    run("validate");
    if file.ends_with("counts.json") {
        return;
    }
    let stored: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let lane = stored["lane"].as_str().unwrap();
    if file.ends_with("comparison.json") {
        run("report").says(lane).says("| regressed |");
        return;
    }
    for format in ["markdown", "html", "csv", "junit", "bencher", "github-action"] {
        run(&format!("report --format {format}")).says(lane);
    }
    // A lane that has slopes was run at several sizes, so it has a curve.
    if !stored["slopes"].as_array().unwrap().is_empty() {
        run("report --format svg").says("</svg>");
    }
}

/// A copy of the repository as it was released.
fn released_tree() -> Option<Sandbox> {
    commit_in_history(RELEASE).then(|| {
        let sandbox = Sandbox::new();
        let archive = sandbox.root.with_file_name("release.tar");
        let mut git = sandbox.program("git");
        git.current_dir(repository()).args(["archive", RELEASE, "--output"]).arg(&archive);
        Outcome::of(&mut git).exits(0);
        Outcome::of(sandbox.program("tar").arg("-xf").arg(archive)).exits(0);
        sandbox
    })
}

fn in_example(tree: &Sandbox, example: &str, line: &str) -> Command {
    let mut command = tree.command(line);
    command.current_dir(tree.root.join("examples").join(example));
    command
}

/// The released example passes, and among its gates is `gate`.
fn example_passes(example: &str, line: &str, gate: &str) {
    if let Some(tree) = released_tree() {
        Outcome::of(&mut in_example(&tree, example, line)).exits(0).says(&format!("pass {gate}:"));
    }
}

#[test]
fn every_fixture_validates_and_renders() {
    let sandbox = Sandbox::new();
    let files = json_files(&fixtures());
    assert_eq!(files.len(), 22);
    files.iter().for_each(|file| validates_and_renders(&sandbox, file));
}

/// The path of the first value in `old` that `new` lacks or holds differently.
fn first_loss(old: &Value, new: &Value) -> Option<String> {
    let below = |key: String, old, new| Some(format!("/{key}{}", first_loss(old, new)?));
    match old {
        Value::Object(fields) if new.is_object() => {
            fields.iter().find_map(|(key, value)| below(key.clone(), value, &new[key]))
        }
        Value::Array(items) if new.as_array().is_some_and(|it| it.len() == items.len()) => {
            items.iter().enumerate().find_map(|(at, item)| below(at.to_string(), item, &new[at]))
        }
        _ => (old != new).then(String::new),
    }
}

#[test]
fn a_migrated_file_holds_every_value_of_the_original_under_the_same_name() {
    for file in json_files(&fixtures()) {
        let mut stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let migrated = match store::load_any(&file).unwrap() {
            Any::Results(all) => json!(all[0]),
            Any::Counts(all) => json!(all[0]),
            Any::Comparisons(all) => json!(all[0]),
        };
        stored["schema"] = stored["schema"].as_str().unwrap().replace("/1", "/2").into();
        assert_eq!(first_loss(&stored, &migrated), None, "{file:?}");
    }
}

#[test]
fn every_released_result_is_judged_as_it_was() {
    for file in stored_files(&fixtures()).iter().filter(|it| it.ends_with("release.json")) {
        let stored = store::load_finished(file).unwrap().remove(0);
        let counts = file.with_file_name("counts.json");
        let accepted = counts.exists().then(|| store::load_all(&counts).unwrap().remove(0));
        let (record, rules) = under_new_rules(stored.clone(), stored.rules.clone());
        let verdicts = judge(&record, &rules, accepted.as_ref(), Policy::default());
        assert!(record == stored.record && verdicts.status == stored.verdicts.status, "{file:?}");
        // Times are judged with today's intervals, so only the gates on counts must be as they were.
        let on_counts = |gates: &[evidence_model::GateResult]| {
            let is_timed = |name: &str| {
                rules.gates.get(name).is_some_and(|it| record.metrics.get(&it.metric).is_sampled())
            };
            gates.iter().filter(|gate| !is_timed(&gate.name)).cloned().collect::<Vec<_>>()
        };
        assert_eq!(on_counts(&verdicts.gates), on_counts(&stored.verdicts.gates), "{file:?}");
    }
}

#[test]
fn a_released_file_can_be_replaced() {
    let sandbox = Sandbox::scripted("", "");
    for (name, from) in [("latest", "old"), ("release", "old"), ("counts", "counts")] {
        let stored = std::fs::read(fixtures().join(format!("scripted/{from}.json"))).unwrap();
        sandbox.write(&format!("results/demo/{name}.json"), stored);
    }
    sandbox.run("check --accept").exits(0);
    sandbox.run("run --runs 1 --save release").exits(0);
    for name in ["latest", "release", "counts"] {
        assert!(sandbox.read(&format!("results/demo/{name}.json")).contains("/2\","), "{name}");
    }
}

#[test]
fn the_released_trees_files_equal_the_fixtures_and_validate_and_render() {
    let Some(tree) = released_tree() else { return };
    let (files, copies) = (stored_files(&tree.root), stored_files(&fixtures()));
    assert_eq!((files.len(), copies.len()), (17, 17));
    for (file, copy) in files.iter().zip(copies) {
        assert!(std::fs::read(file).unwrap() == std::fs::read(&copy).unwrap(), "{copy:?} changed");
        validates_and_renders(&tree, file);
    }
}

#[test]
fn the_released_documents_still_match_their_results() {
    let Some(tree) = released_tree() else { return };
    let check = || {
        let script = "exec \"$0\" docs --check README.md docs/*.md";
        Outcome::of(tree.program("sh").args(["-c", script, EVIDENCE]))
    };
    check().exits(0);
    // This shows that the check above found the tables.
    tree.edit("docs/relation-hydration.md", " ms |", " s |");
    check().exits(1);
}

#[test]
fn the_released_lanes_keep_their_accepted_counts() {
    let Some(tree) = released_tree() else { return };
    let outcome = tree.run("check").exits(0);
    let is_held = |line: &&str| line.split_whitespace().take(2).eq(["pass", "accepted_counts:"]);
    assert_eq!(outcome.stdout.lines().filter(is_held).count(), 4, "{}", outcome.stdout);
}

#[test]
fn the_released_commands_example_passes() {
    example_passes("commands", "check", "same_answer");
}

#[test]
fn the_released_django_example_passes() {
    if python_module("django") {
        example_passes("django", "check", "one_query");
    }
}

#[test]
fn the_released_node_example_passes() {
    if available("node") {
        example_passes("node", "check", "linear_work");
    }
}

#[test]
fn the_released_rust_example_passes() {
    example_passes("rust", "check", "no_allocation");
}

#[test]
fn the_released_recall_peers_example_passes_at_its_smallest_size() {
    if python_module("numpy") && python_module("faiss") {
        example_passes("recall_peers", "check --set n=1000", "every_row_is_scored");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_released_web_example_passes() {
    if python_module("psycopg")
        && available("curl")
        && let Some(tree) = released_tree()
        && let Some(server) = crate::postgres_server::Server::start()
    {
        Outcome::of(server.connect(&mut in_example(&tree, "web", "check")))
            .exits(0)
            .says("pass one_query:")
            .says("pass one_round_trip:");
    }
}
