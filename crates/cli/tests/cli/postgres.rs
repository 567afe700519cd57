//! Statements and round trips against a real PostgreSQL server on loopback.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::needs::{available, node_modules, present, python_module};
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

struct Server {
    folder: tempfile::TempDir,
    programs: PathBuf,
    port: u16,
}

impl Server {
    fn start() -> Option<Self> {
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let programs = versions
            .map(|entry| entry.path().join("bin"))
            .filter(|it| it.join("initdb").exists())
            .max();
        let programs = programs
            .filter(|_| available("openssl"))
            .or_else(|| present(false, "PostgreSQL").then(PathBuf::new))?;
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { folder: tempfile::tempdir().unwrap(), programs, port };
        std::fs::set_permissions(&server.folder, PermissionsExt::from_mode(0o777)).unwrap();
        server.shell("initdb -A trust -U tester --no-sync data").exits(0);
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -keyout data/server.key -out data/server.crt";
        server
            .shell(&format!("umask 077; openssl req -new -x509 -nodes -subj /CN=localhost {key}"))
            .exits(0);
        let settings = format!("-h 127.0.0.1 -p {port} -k $PWD -c log_statement=all -c fsync=off");
        server
            .shell(&format!("pg_ctl start -w -D data -l log -o \"{settings}\" && chmod 644 log"))
            .exits(0);
        Some(server)
    }

    /// PostgreSQL refuses to run as root.
    fn shell(&self, script: &str) -> Outcome {
        let mut command = Command::new("sh");
        command
            .args(["-c", script])
            .current_dir(&self.folder)
            .env("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        if nix::unistd::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        Outcome::of(&mut command)
    }

    fn run(&self, sandbox: &Sandbox, line: &str, env: &[(&str, &str)]) -> Outcome {
        let place = [
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", &self.port.to_string()),
            ("PGUSER", "tester"),
            ("PGDATABASE", "postgres"),
        ];
        Outcome::of(sandbox.command(line).envs(place).envs(env.iter().copied()))
    }

    fn logged_statements(&self) -> u64 {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.lines()
            .filter(|line| line.contains("LOG:  statement: ") || line.contains("LOG:  execute "))
            .count() as u64
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shell("pg_ctl stop -m immediate -D data");
    }
}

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
        .says("50 × SELECT title FROM books WHERE author = ?");
}
