//! The counts of real drivers, held to the servers' own. `DRIVER_TRIALS` repeats each pairing.
#![cfg(target_os = "linux")]

use std::cell::Cell;

use crate::needs::{node_modules, python_module};
use crate::sandbox::*;
use crate::{postgres_server, servers};

const SQL: &[&str] = &["sql.statements", "sql.transactions"];
/// A command runs once to warm up, and once in each repeat.
const EXECUTIONS: u64 = 3;

fn project(python_modules: &[&str]) -> Option<Sandbox> {
    let modules = node_modules().filter(|_| python_modules.iter().all(|it| python_module(it)))?;
    let sandbox = Sandbox::new();
    sandbox.write("lanes/demo/drivers.py", include_str!("drivers.py"));
    sandbox.write("lanes/demo/drivers.mjs", include_str!("drivers.mjs"));
    std::os::unix::fs::symlink(modules, sandbox.root.join("node_modules")).unwrap();
    Some(sandbox)
}

/// `check` runs evidence against the server, and `received` is what that got since it was last
/// asked. Each driver runs the operation with the label `repeated` so many times.
fn assert_agree(
    sandbox: &Sandbox,
    drivers: &[&str],
    counters: &[&str],
    repeated: (&str, u64),
    check: impl Fn(&str) -> Outcome,
    received: impl Fn() -> u64,
) {
    let trials = std::env::var("DRIVER_TRIALS").map_or(1, |it| it.parse().unwrap());
    for driver in drivers.iter().cycle().take(trials * drivers.len()) {
        sandbox.write("lanes/demo/lane.toml", format!("variants.a.command = '{driver}'"));
        received();
        let outcome = check(&format!("check --json --gate '{} >= 1'", counters[0])).exits(0);
        let cell = &outcome.omits("private").json()["cells"][0];
        let counted: u64 = counters.iter().map(|it| cell["counters"][it].as_u64().unwrap()).sum();
        assert_eq!(EXECUTIONS * counted, received(), "{driver}: {cell}");
        let labels = cell["counter_details"][counters[0]]["labels"].as_object().unwrap();
        let is_repeated = |(label, times): (&String, &serde_json::Value)| {
            label.starts_with(repeated.0) && *times == repeated.1
        };
        assert!(labels.iter().any(is_repeated), "{driver}: {labels:?}");
    }
}

fn since_last(total: impl Fn() -> u64) -> impl Fn() -> u64 {
    let last = Cell::new(0);
    move || {
        let now = total();
        now - last.replace(now)
    }
}

fn with_port<'a>(sandbox: &'a Sandbox, name: &'a str, port: u16) -> impl Fn(&str) -> Outcome + 'a {
    move |line| Outcome::of(sandbox.command(line).env(name, port.to_string()).env("no_proxy", "*"))
}

#[test]
fn postgres_drivers_agree_with_its_log() {
    let Some(sandbox) = project(&["psycopg", "psycopg2", "asyncpg", "sqlalchemy", "django"]) else {
        return;
    };
    let Some(server) = postgres_server::Server::start() else { return };
    let drivers = [
        "python3 drivers.py psycopg2",
        "python3 drivers.py psycopg3",
        "python3 drivers.py asyncpg",
        "python3 drivers.py alchemy_postgres",
        "python3 drivers.py django",
        "node drivers.mjs pg_cursor",
    ];
    let check = |line: &str| server.run(&sandbox, line, &[]);
    assert_agree(
        &sandbox,
        &drivers,
        SQL,
        ("SELECT ?", 5),
        check,
        since_last(|| server.logged_statements()),
    );
}

#[test]
fn mysql_drivers_agree_with_its_log() {
    let Some(sandbox) = project(&["pymysql", "sqlalchemy"]) else { return };
    let Some(server) = servers::Server::mariadb() else { return };
    let drivers = [
        "python3 drivers.py pymysql",
        "python3 drivers.py alchemy_mysql",
        "node drivers.mjs mysql2",
    ];
    let received = since_last(|| server.logged(&[" Query\t", " Execute\t"]));
    assert_agree(
        &sandbox,
        &drivers,
        SQL,
        ("SELECT ?", 5),
        with_port(&sandbox, "MYSQL_PORT", server.port),
        received,
    );
}

#[test]
fn redis_drivers_agree_with_its_statistics() {
    let Some(sandbox) = project(&["redis"]) else { return };
    let Some(server) = servers::Server::redis() else { return };
    let drivers = ["python3 drivers.py redis", "node drivers.mjs ioredis"];
    let check = with_port(&sandbox, "REDIS_PORT", server.port);
    assert_agree(&sandbox, &drivers, &["redis.commands"], ("GET user:*", 50), &check, || {
        server.take_redis_commands()
    });
    check("check --gate 'redis.commands <= 10'")
        .exits(1)
        .says("50 × GET user:* at lanes/demo/drivers.mjs:");
}

#[test]
fn http_clients_agree_with_the_servers_log() {
    let Some(sandbox) = project(&["requests"]) else { return };
    let Some(server) = servers::Server::http() else { return };
    let check = with_port(&sandbox, "HTTP_PORT", server.port);
    for (driver, file) in
        [("python3 drivers.py requests", "drivers.py"), ("node drivers.mjs fetch", "drivers.mjs")]
    {
        let received = since_last(|| server.logged(&["POST"]));
        assert_agree(
            &sandbox,
            &[driver],
            &["http.requests"],
            ("POST /users/*", 5),
            &check,
            received,
        );
        let source = sandbox.read(&format!("lanes/demo/{file}"));
        let line = source
            .lines()
            .position(|it| it.contains(".post(") || it.contains(".fetch(url"))
            .unwrap()
            + 1;
        check("check --gate 'http.requests == 0'")
            .exits(1)
            .says(&format!("at lanes/demo/{file}:{line}"));
    }
}

#[test]
fn a_watched_cache_and_a_server_add_up() {
    let Some(sandbox) = project(&["pymysql"]) else { return };
    let Some(server) = servers::Server::mariadb() else { return };
    sandbox.write("lanes/demo/evidence_lane.py", include_str!("../../helpers/evidence_lane.py"));
    sandbox.write(
        "lanes/demo/worker.py",
        "import os, pymysql, sqlite3\nfrom evidence_lane import serve\n\
         cache = sqlite3.connect(':memory:')\n\
         db = pymysql.connect(host='127.0.0.1', port=int(os.environ['MYSQL_PORT']), user='root')\n\
         def measure(*_):\n    cache.execute('SELECT 1 AS cached')\n    for n in range(7): db.query('SELECT 2')\n\
         serve(setup=lambda case: case.watch(cache), measure=measure)",
    );
    sandbox.write("lanes/demo/lane.toml", "variants.a.worker = 'python3 worker.py'");
    let check = with_port(&sandbox, "MYSQL_PORT", server.port);
    check("check --gate 'sql.statements == 8' --gate 'sql.most_repeated == 7'").exits(0);
}
