//! Ways of using a socket that must not change a count.
#![cfg(target_os = "linux")]

use crate::needs::available;
use crate::sandbox::*;

/// Speaks as much of PostgreSQL's protocol as is needed to be counted.
const PRELUDE: &str = r#"
import signal, socket, struct, sys, threading
START = b"\0\0\0\x10\0\x03\0\0user\0a\0\0"
def query(text): return b"Q" + struct.pack("!I", len(text) + 5) + text + b"\0"
def ask(port, text):
    with socket.create_connection(("127.0.0.1", port)) as it: it.sendall(START + query(text)), it.recv(1)
def serve(server, then=lambda: None):
    while True:
        with server.accept()[0] as it:
            if it.recv(999, socket.MSG_PEEK): it.recv(999), then(), it.send(b"Z")
"#;

fn holds(lane: &str, script: &str, rule: &str) {
    if available("python3") {
        let sandbox = Sandbox::with_lane(lane);
        sandbox.write("lanes/demo/app.py", format!("{PRELUDE}{script}"));
        sandbox.run(&format!("check --gate '{rule}'")).exits(0);
    }
}

const COMMAND: &str = "variants.a.command = 'python3 app.py'";
const SERVICE: &str =
    "service.command = 'python3 app.py {port} serve'\nvariants.a.command = 'python3 app.py {port}'";

#[test]
fn exchanges_over_a_socketpair_count_once() {
    let script = "a, b = socket.socketpair()\nfor _ in range(5): a.send(b'x'), b.recv(1), b.send(b'y'), a.recv(1)";
    holds(COMMAND, script, "net.round_trips == 5");
}

#[test]
fn a_database_as_the_service_counts_each_statement_of_a_query_once_though_it_peeks() {
    let script = "port = int(sys.argv[1])\n\
        serve(socket.create_server(('127.0.0.1', port))) if sys.argv[2:] else ask(port, b'SELECT 1; SELECT 2; SELECT 3')";
    holds(SERVICE, script, "sql.statements == 3");
}

#[test]
fn a_service_that_holds_both_ends_counts_at_the_sender() {
    let script = "port = int(sys.argv[1])\n\
        if not sys.argv[2:]: sys.exit(ask(port, b'BEGIN'))\n\
        database = socket.create_server(('127.0.0.1', 0))\n\
        threading.Thread(target=serve, args=[database]).start()\n\
        serve(socket.create_server(('127.0.0.1', port)), lambda: ask(database.getsockname()[1], b'SELECT 1'))";
    holds(SERVICE, script, "sql.statements == 1");
}

#[test]
fn a_connect_that_a_signal_interrupts_counts_once() {
    // The second client finds the backlog full, and waits.
    let script = "server = socket.create_server(('127.0.0.1', 0), backlog=0)\n\
        first = socket.create_connection(server.getsockname())\n\
        signal.signal(signal.SIGALRM, lambda *_: sys.exit()), signal.setitimer(signal.ITIMER_REAL, 0.5)\n\
        socket.create_connection(server.getsockname())";
    holds(COMMAND, script, "net.connect == 2");
}
