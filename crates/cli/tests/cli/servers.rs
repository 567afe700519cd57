//! Throwaway MariaDB, Redis and HTTP servers on loopback, each with its own count of what it got.
#![cfg(target_os = "linux")]

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::needs::available;
use crate::sandbox::*;

const HTTP_SERVER: &str = r#"
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200), self.send_header("Content-Length", "0"), self.end_headers()
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"#;

pub struct Server {
    folder: tempfile::TempDir,
    process: Child,
    pub port: u16,
}

impl Server {
    /// `script` runs in the server's folder, with the port as `$0`.
    fn start(program: &str, script: &str) -> Option<Self> {
        let folder = available(program).then(|| tempfile::tempdir().unwrap())?;
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut shell = Command::new("sh");
        shell.args(["-c", script, &port.to_string(), HTTP_SERVER]).current_dir(&folder);
        let process = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(program, || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(Self { folder, process, port })
    }

    pub fn mariadb() -> Option<Self> {
        let script = "exec mariadbd --no-defaults --user=$(id -un) --datadir=$PWD --socket=$PWD/socket \
            --bind-address=127.0.0.1 --port=$0 --skip-grant-tables --general-log --general-log-file=log";
        Self::start("mariadbd", script)
    }

    pub fn redis() -> Option<Self> {
        Self::start("redis-server", "exec redis-server --bind 127.0.0.1 --port $0 --save ''")
    }

    pub fn http() -> Option<Self> {
        Self::start("python3", "exec python3 -u -c \"$1\" $0 2>log")
    }

    /// The lines of its log that hold any of `words`.
    pub fn logged(&self, words: &[&str]) -> u64 {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.lines().filter(|line| words.iter().any(|it| line.contains(it))).count() as u64
    }

    /// The commands that Redis has run or refused since this was last asked.
    pub fn take_redis_commands(&self) -> u64 {
        let ask = |words: &[&str]| {
            Outcome::of(Command::new("redis-cli").args(["-p", &self.port.to_string()]).args(words))
                .stdout
        };
        let figures = ask(&["INFO", "stats"]);
        ask(&["CONFIG", "RESETSTAT"]);
        let of = |name: &str| -> u64 {
            figures.lines().find_map(|it| it.strip_prefix(name)).unwrap().parse().unwrap()
        };
        // The reset itself is the first command that the next figures count.
        (of("total_commands_processed:") + of("total_error_replies:")).saturating_sub(1)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
