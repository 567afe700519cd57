//! `evidence init`, and one conformance suite for the workers of every language.

use evidence_harness::{Answer, BadInput, Case, Lane, Recorder, Reset, Result};
use serde_json::json;

use crate::needs::{available, node_modules, python_module};
use crate::sandbox::*;

const PYTHON: &str = r#"
import asyncio
from evidence_lane import BadInput, serve

def setup(case):
    print("a stray print")
    if case.params["mode"] == "refuse":
        raise BadInput("not that file")
    return {"mode": case.params["mode"], "dirty": False}

async def measure(fixture, input, recorder):
    assert not fixture["dirty"]
    fixture["dirty"] = True
    if fixture["mode"] == "crash":
        raise RuntimeError("it broke")
    recorder.add("rows", input, "label")
    with recorder.stage("work"):
        await asyncio.sleep(0)
    return input

def answer(fixture, n):
    return {"json": {"b": [float(n), None, "é"], "a": 0.5}, "text": f"é{n}", "bytes": bytes([255, n]), "odd": {n}}[fixture["mode"]]

serve(setup=setup, measure=measure, answer=answer, inputs=lambda _: [1, 3, 2], prepare=lambda it: it.update(dirty=False))
"#;

const NODE: &str = r#"
import { BadInput, serve } from "./evidence_lane.mjs";
serve({
  setup({ params: { mode } }) {
    console.log("a stray print");
    if (mode === "refuse") throw new BadInput("not that file");
    setInterval(() => {}, 1000);
    return { mode };
  },
  inputs: () => [1, 3, 2],
  prepare: (fixture) => { fixture.dirty = false; },
  async measure(fixture, input, recorder) {
    if (fixture.dirty || fixture.mode === "crash") throw new Error("it broke");
    fixture.dirty = true;
    recorder.add("rows", input, "label");
    return recorder.stage("work", async () => input);
  },
  answer: ({ mode }, n) => ({ json: { b: [n, null, "é"], a: 0.5 }, text: `é${n}`, bytes: Buffer.from([255, n]), odd: new Set([n]) })[mode],
});
"#;

pub struct RustConformer;

impl Lane for RustConformer {
    type Fixture = (String, bool);
    type Input = u8;
    type Output = u8;

    fn setup(&self, case: &Case) -> Result<Self::Fixture> {
        let mode = case.param("mode")?.to_string();
        if mode == "refuse" { Err(BadInput::because("not that file")) } else { Ok((mode, false)) }
    }

    fn inputs(&self, _: &Self::Fixture) -> Vec<u8> {
        vec![1, 3, 2]
    }

    fn prepare(&self, (_, dirty): &mut Self::Fixture) -> Result<Reset> {
        *dirty = false;
        Ok(Reset::Done)
    }

    fn measure(
        &self,
        (mode, dirty): &mut Self::Fixture,
        input: &u8,
        recorder: &Recorder,
    ) -> Result<u8> {
        assert!(!std::mem::replace(dirty, true) && mode != "crash", "it broke");
        recorder.add_labelled("rows", "label", (*input).into());
        Ok(recorder.stage("work", || *input))
    }

    fn answer(&self, (mode, _): &mut Self::Fixture, _: &u8, n: u8) -> Result<Answer> {
        match mode.as_str() {
            "json" => Answer::json(&json!({ "b": [n, null, "é"], "a": 0.5 })),
            "text" => Ok(Answer::text(format!("é{n}"))),
            _ => Ok(Answer::bytes([255, n])),
        }
    }
}

fn with_helpers(lane: &str, python: &str, node: &str) -> Sandbox {
    let sandbox = Sandbox::with_lane(&format!(
        "{lane}\nvariants.python.worker = 'python3 w.py'\nvariants.node.worker = 'node w.mjs'"
    ));
    sandbox.write("lanes/demo/evidence_lane.py", include_str!("../../helpers/evidence_lane.py"));
    sandbox.write("lanes/demo/evidence_lane.mjs", include_str!("../../helpers/evidence_lane.mjs"));
    sandbox.write("lanes/demo/w.py", python);
    sandbox.write("lanes/demo/w.mjs", node);
    sandbox
}

#[test]
fn every_language_conforms_and_one_lane_can_mix_them() {
    if !available("python3") || !available("node") {
        return;
    }
    let rust = format!(
        "variants.rust = {{ worker = {}, env.FAULT = 'conformer' }}",
        crate::planted::worker_command()
    );
    let sandbox =
        with_helpers(&format!("axes.mode = ['json', 'text', 'bytes']\n{rust}"), PYTHON, NODE);
    sandbox.run("run --runs 1").exits(0).says("pass same_answer");
    for cell in sandbox.latest()["cells"].as_array().unwrap() {
        assert_eq!(
            cell["counter_details"]["rows"],
            json!({ "source": "worker", "per_input": [1, 3, 2], "labels": { "label": 3 }, "all_inputs": { "labels": { "label": 6 } } })
        );
        assert!(
            cell["median_sample"]["stages_ns"]["work"].is_u64() && cell["batch"].is_null(),
            "{cell}"
        );
    }
    for variant in ["rust", "python", "node"] {
        sandbox
            .run(&format!("check --variant {variant} --set mode=crash"))
            .exits(3)
            .says("it broke");
        sandbox
            .run(&format!("check --variant {variant} --set mode=refuse"))
            .exits(2)
            .says("not that file");
    }
    sandbox
        .run("check --variant python --variant node --set mode=odd")
        .exits(3)
        .says("not set")
        .says("not Set");
}

#[test]
fn a_region_that_leaves_its_work_to_a_generator_is_refused() {
    if available("python3") && available("node") {
        let python = "from evidence_lane import serve\n\
            serve(setup=id, measure=lambda *_: (n for n in [1]), answer=lambda _, it: list(it))";
        let node = "import { serve } from './evidence_lane.mjs';\n\
            serve({ setup() {}, *measure() { yield 1; }, answer: (_, it) => [...it] });";
        with_helpers("", python, node).run("check").exits(3).says("a list").says("an array");
    }
}

#[test]
fn a_watched_connection_counts_top_level_statements_alike_in_python_and_node() {
    let Some(modules) = node_modules().filter(|_| python_module("sqlite3")) else { return };
    let schema = "PRAGMA foreign_keys = ON; CREATE TABLE t(a PRIMARY KEY); CREATE VIRTUAL TABLE words USING fts5(a); \
        CREATE TABLE child(a REFERENCES t ON DELETE CASCADE); \
        CREATE TRIGGER copy AFTER INSERT ON t BEGIN INSERT INTO words VALUES (new.a); INSERT INTO child VALUES (new.a); END";
    let script = "BEGIN; INSERT INTO t VALUES ('se;cret'); DELETE FROM t; COMMIT";
    let python = format!(
        "import sqlite3\nfrom evidence_lane import serve\ndef setup(case):\n db = sqlite3.connect(':memory:')\n \
         db.executescript(\"{schema}\")\n case.watch(db)\n return db\ndef measure(db, *_):\n db.executescript(\"{script}\")\n \
         for n in range(3): db.execute('SELECT ?', [7]).fetchall()\nserve(setup=setup, measure=measure)"
    );
    let node = format!(
        "import Database from 'better-sqlite3'; import {{ serve }} from './evidence_lane.mjs'; let early;\n\
         serve({{ setup(cell) {{ const db = new Database().exec(\"{schema}\"); early = db.prepare('SELECT ?'); cell.watch(db); return db; }},\n\
         measure(db) {{ db.exec(\"{script}\"); early.get(7); early.all(7); [...early.iterate(7)]; }} }});"
    );
    let sandbox = with_helpers("", &python, &node);
    std::os::unix::fs::symlink(modules, sandbox.root.join("node_modules")).unwrap();
    let result = sandbox.run("check --json").exits(0).omits("cret").json();
    for cell in result["cells"].as_array().unwrap() {
        assert_eq!(
            cell["counters"],
            json!({ "sql.statements": 5, "sql.transactions": 2 }),
            "{cell}"
        );
        assert_eq!(cell["counter_details"]["sql.statements"]["labels"]["SELECT ?"], 3);
    }
}

#[test]
fn each_kind_of_new_lane_passes_at_once_and_nothing_is_overwritten() {
    for (kind, program) in
        [("command", "sort"), ("python", "python3"), ("node", "node"), ("rust", "cargo")]
    {
        if !available(program) {
            continue;
        }
        let sandbox = Sandbox::new();
        sandbox.write(".gitignore", "mine");
        sandbox.run(&format!("init demo --with {kind}")).exits(0);
        sandbox.run("check").exits(0).says("pass same_answer");
        sandbox.run("run --runs 1").exits(0);
        sandbox.write("lanes/demo/lane.toml", "edited");
        sandbox.run("init demo --with command").exits(2).says("already exists");
        sandbox.run("init second --with command").exits(0);
        assert_eq!(
            [sandbox.read(".gitignore"), sandbox.read("lanes/demo/lane.toml")],
            ["mine\nresults/*/latest.json\n", "edited"]
        );
    }
}
