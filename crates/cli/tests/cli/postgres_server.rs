//! A throwaway PostgreSQL server on loopback.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::needs::{available, present};
use crate::sandbox::*;

pub struct Server {
    pub folder: tempfile::TempDir,
    programs: PathBuf,
    port: u16,
}

impl Server {
    pub fn start() -> Option<Self> {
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
    pub fn shell(&self, script: &str) -> Outcome {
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

    pub fn run(&self, sandbox: &Sandbox, line: &str, env: &[(&str, &str)]) -> Outcome {
        Outcome::of(self.connect(&mut sandbox.command(line)).envs(env.iter().copied()))
    }

    /// Points the PostgreSQL clients that `command` starts at this server.
    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let place = [
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", &self.port.to_string()),
            ("PGUSER", "tester"),
            ("PGDATABASE", "postgres"),
        ];
        command.envs(place)
    }

    pub fn logged_statements(&self) -> u64 {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.lines()
            .filter(|line| line.contains("LOG:  statement: ") || line.contains("LOG:  execute "))
            .filter(|line| !line.contains("LOG:  execute fetch from "))
            .count() as u64
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shell("pg_ctl stop -m immediate -D data");
    }
}
