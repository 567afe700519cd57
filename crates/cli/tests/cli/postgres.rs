//! Statements and round trips against a real PostgreSQL server on loopback.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::needs::{available, node_modules, python_module};
use crate::postgres_server::Server;
use crate::sandbox::*;

const PYTHON: &str = r#"
import psycopg
from evidence_lane import serve
def setup(case):
    db = psycopg.connect(autocommit=True, prepare_threshold=0)
    db.execute("SELECT %s::text", ["warm"])
    return db
def measure(db, *_):
    with db.transaction():
        for n in range(5): db.execute("SELECT %s::text", [f"private-{n}"])
    db.execute("SELECT 'private literal', 12", prepare=False)
serve(setup=setup, measure=measure)
"#;

const NODE: &str = r#"
import pg from "pg";
const db = new pg.Client(); await db.connect();
for (let n = 0; n < 4; n++) await db.query({ name: "one", text: "SELECT $1::text", values: ["private" + "x".repeat(90000)] });
await db.query("SELECT 1 WHERE 1 IN (1, 2, 3)"); await db.end();
"#;

fn total(cell: &Value) -> u64 {
    ["sql.statements", "sql.transactions"]
        .map(|name| cell["counters"][name].as_u64().unwrap())
        .iter()
        .sum()
}

#[test]
fn statements_equal_the_servers_log_and_encrypted_ones_are_absent() {
    let Some((server, modules)) = node_modules()
        .filter(|_| python_module("psycopg"))
        .and_then(|it| Some((Server::start()?, it)))
    else {
        return;
    };
    let variants = "variants.python.worker = 'python3 w.py'\nvariants.node.command = 'node c.mjs'";
    let sandbox = Sandbox::with_lane(&format!(
        "{variants}\ngates.g = {{ metric = 'sql.statements', max = 9 }}\ncounters.texts.statements = '::text'"
    ));
    sandbox.write("lanes/demo/evidence_lane.py", include_str!("../../helpers/evidence_lane.py"));
    sandbox.write("lanes/demo/w.py", PYTHON);
    sandbox.write("lanes/demo/c.mjs", NODE);
    std::os::unix::fs::symlink(modules, sandbox.root.join("node_modules")).unwrap();
    let check = |variant: &str, env: &[(&str, &str)]| {
        server.run(&sandbox, &format!("check --json --variant {variant}"), env).omits("private")
    };

    // The client asks for SSL first, and the server declines. Two workers each set up and run twice.
    let python = &check("python", &[("PGSSLMODE", "prefer")]).exits(0).json()["cells"][0];
    assert_eq!(
        python["counter_details"]["sql.statements"]["labels"],
        json!({ "SELECT ?::text": 5, "SELECT ?, ...": 1 })
    );
    assert_eq!(
        (&python["counters"]["texts"], server.logged_statements()),
        (&json!(5), 2 * (1 + 2 * total(python)))
    );
    let before = server.logged_statements();
    let node = &check("node", &[("PGHOST", server.folder.path().to_str().unwrap())])
        .exits(0)
        .json()["cells"][0];
    assert_eq!((total(node), server.logged_statements() - before), (5, 3 * 5));
    assert_eq!(node["counters"]["net.round_trips"], 6);

    server.shell("echo ssl=on >> data/postgresql.conf; pg_ctl restart -w -D data -l log").exits(0);
    let encrypted = check("python", &[("PGSSLMODE", "require")])
        .exits(3)
        .says("the PostgreSQL connection is encrypted")
        .json();
    assert_eq!(encrypted["cells"][0]["counters"]["net.round_trips"], total(python));
    assert!(encrypted["cells"][0]["counters"]["sql.statements"].is_null());
}

#[test]
fn the_web_example_shows_the_servers_queries_behind_curl() {
    let Some(server) =
        (python_module("psycopg") && available("curl")).then(Server::start).flatten()
    else {
        return;
    };
    let sandbox = crate::examples::example("web");
    server.run(&sandbox, "check", &[]).exits(0);
    sandbox.edit(
        "lanes/authors_page/lane.toml",
        "variant = \"joined\"",
        "variant = \"per_author\"",
    );
    server
        .run(&sandbox, "check", &[])
        .exits(1)
        .says("sql.statements is 51")
        .says("50 × SELECT title FROM books WHERE author = ? at app.py:");
}
