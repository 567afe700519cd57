//! SQLite's statements, counted with no `watch`.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::needs::{available, node_modules, present, python_module};
use crate::sandbox::*;

const SCHEMA: &str = "CREATE TABLE t(a); CREATE VIRTUAL TABLE words USING fts5(a); \
    CREATE TRIGGER copy AFTER INSERT ON t BEGIN INSERT INTO words VALUES (new.a); END;";

/// Three statements for the schema, three inserts, and five queries on connections of their own.
const PYTHON: &str = r#"
import sqlite3, sys, threading
path, traced = sys.argv[1], []
db = sqlite3.connect(path)
db.set_trace_callback(traced.append)
db.executescript(sys.argv[2])
with db: db.executemany("INSERT INTO t VALUES (?)", [["private"]] * 3)
read = lambda: sqlite3.connect(path).cursor().execute("SELECT * FROM t").fetchall()
for thread in [threading.Thread(target=read) for _ in range(5)]: thread.start(), thread.join()
assert traced
"#;

fn project(program: &str) -> Sandbox {
    let words = json!(program.split(' ').chain(["{scratch}/db", SCHEMA]).collect::<Vec<_>>());
    Sandbox::with_lane(&format!("prepare = 'rm -f {{scratch}}/db'\nvariants.a.command = {words}"))
}

fn counters(sandbox: &Sandbox) -> Value {
    let check = "check --json --gate 'sql.most_repeated >= 1'";
    let counters = &sandbox.run(check).exits(0).omits("private").json()["cells"][0]["counters"];
    let names = ["statements", "transactions", "most_repeated", "full_scan_steps"];
    names.iter().map(|name| counters[format!("sql.{name}")].clone()).collect()
}

#[test]
fn every_connection_of_python_counts_with_or_without_the_preloaded_library() {
    if python_module("sqlite3") {
        // Without the library, Python's SQLite is as hidden as one that is linked in statically.
        for (program, scans) in
            [("python3 app.py", json!(10)), ("env -u LD_PRELOAD python3 app.py", Value::Null)]
        {
            let sandbox = project(program);
            sandbox.write("lanes/demo/app.py", PYTHON);
            assert_eq!(counters(&sandbox), json!([11, 2, 5, scans]), "{program}");
        }
    }
}

#[test]
fn a_native_program_counts_and_one_whose_sqlite_is_hidden_is_absent() {
    if available("sqlite3") {
        assert_eq!(counters(&project("sqlite3"))[0], 3);
        let hidden = project("env -u LD_PRELOAD sqlite3");
        hidden
            .run("check --gate 'sql.statements <= 9'")
            .exits(3)
            .says("`sqlite3` opened a SQLite database");
    }
}

#[test]
fn sqlite3_exec_behaves_as_the_real_one_does() {
    let script = r#"
import ctypes as c
library = c.CDLL("libsqlite3.so.0", c.RTLD_GLOBAL)
def outcomes(api):
    db, error, rows = c.c_void_p(), c.c_char_p(), []
    api.sqlite3_open(b":memory:", c.byref(db))
    @c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_int, c.POINTER(c.c_char_p), c.POINTER(c.c_char_p))
    def on_row(_, count, values, names):
        rows.append(values[:count] + names[:count])
        return values[0] == b"stop"
    scripts = [b"SELECT 1 AS a, NULL; -- end", b"SELECT 2; SELEC", b"SELECT 'stop'; SELECT 3", b"SELECT abs(-1 << 63); SELECT 4"]
    return [(api.sqlite3_exec(db, it, on_row, None, c.byref(error)), error.value) for it in scripts], rows
assert outcomes(c.CDLL(None)) == outcomes(library)
"#;
    if python_module("sqlite3") {
        let sandbox = project("python3 app.py");
        sandbox.write("lanes/demo/app.py", script);
        assert_eq!(counters(&sandbox)[0], 4);
    }
}

#[test]
fn both_node_drivers_count_and_a_script_stops_counting_at_its_failure() {
    let Some(modules) = node_modules() else { return };
    let script = "const [path, schema] = process.argv.slice(2); new Database(path).exec(schema);\n\
        try { new Database(path).exec(\"BEGIN; INSERT INTO t VALUES ('private'); COMMIT; SELECT json('x'); SELECT 2\"); } catch {}\n\
        for (let n = 0; n < 5; n++) new Database(path).prepare('SELECT * FROM t').all();";
    let newer = repository().join("target/node22/bin/node");
    let drivers = [
        ("node", "import Database from 'better-sqlite3';"),
        ("./node", "import { DatabaseSync as Database } from 'node:sqlite';"),
        ("env -u LD_PRELOAD ./node", "import { DatabaseSync as Database } from 'node:sqlite';"),
    ];
    for (node, import) in
        drivers.into_iter().take(1 + 2 * usize::from(present(newer.exists(), "Node 22")))
    {
        let sandbox = project(&format!("{node} app.mjs"));
        sandbox.write("lanes/demo/app.mjs", format!("{import}\n{script}"));
        std::os::unix::fs::symlink(&modules, sandbox.root.join("node_modules")).unwrap();
        std::os::unix::fs::symlink(&newer, sandbox.root.join("lanes/demo/node")).unwrap();
        assert_eq!(counters(&sandbox).as_array().unwrap()[..3], [10, 2, 5], "{node}");
        let failed = sandbox.run("check --gate 'sql.most_repeated <= 1'").exits(1);
        failed.says("5 × SELECT * FROM t at lanes/demo/app.mjs:4");
    }
}

#[test]
fn counts_that_0_1_0_accepted_do_not_fail_on_what_it_could_not_see() {
    if available("sqlite3") {
        let sandbox = project("sqlite3");
        sandbox.run("check --accept").exits(0);
        sandbox.edit("lanes/demo/lane.toml", "prepare", "observe = true\nprepare");
        sandbox.run("check").exits(1).says("sql.statements is new");
        sandbox.edit("results/demo/counts.json", "evidence.counts/2", "evidence.counts/1");
        sandbox.run("check").exits(0);
    }
}

#[test]
fn a_statement_that_is_no_longer_the_most_repeated_is_not_shown_as_gone() {
    if available("sqlite3") {
        let lane = "variants.a.command = ['sqlite3', ':memory:', 'SELECT 1 AS a']\n\
            gates.g = { metric = 'sql.most_repeated', max = 9 }";
        let sandbox = Sandbox::with_lane(lane);
        sandbox.run("check --accept").exits(0);
        sandbox.edit("lanes/demo/lane.toml", "AS a", "AS a; SELECT 1 AS b; SELECT 2 AS b");
        sandbox.run("check").exits(1).says("sql.most_repeated went from 1 to 2").omits("→ 0");
    }
}
