//! Converts a job into the arguments of `execve`. Everything is built before the fork, because the
//! child of a multi-threaded process must not allocate.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString, c_char};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use evidence_harness::protocol::DESCRIPTOR_VARIABLE;
use nix::unistd::{AccessFlags, Pid, access};

use crate::job::{Job, Role};

const PROTOCOL_DESCRIPTOR: RawFd = 3;

pub(super) struct PreparedExec {
    pub role: Role,
    program: CString,
    folder: CString,
    arguments: CStringArray,
    environment: CStringArray,
    stdin: PathBuf,
}

/// A null-terminated array of C strings.
struct CStringArray {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStringArray {
    fn new(
        borrowed: impl IntoIterator<Item = &'static CString>,
        own: impl Iterator<Item = String>,
    ) -> io::Result<Self> {
        let owned = own.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let borrowed = borrowed.into_iter().map(|one| one.as_ptr());
        let all = borrowed.chain(owned.iter().map(|one| one.as_ptr()));
        Ok(Self { pointers: all.chain([std::ptr::null()]).collect(), _owned: owned })
    }
}

/// Our own environment: each variable's name, with its `NAME=value` entry.
static INHERITED: LazyLock<Vec<(String, CString)>> = LazyLock::new(|| {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let entry = CString::new([name.as_bytes(), value.as_bytes()].join(&b'=')).ok()?;
        Some((name.to_string_lossy().into(), entry))
    });
    variables.collect()
});

impl PreparedExec {
    pub fn of(job: &Job) -> io::Result<Self> {
        let (folder, descriptor) = (job.folder.to_string_lossy(), PROTOCOL_DESCRIPTOR.to_string());
        let mut env = BTreeMap::from([("PWD", &*folder)]);
        env.extend(job.env.iter().map(|(name, value)| (&**name, &**value)));
        env.extend((job.role == Role::Worker).then_some((DESCRIPTOR_VARIABLE, &*descriptor)));
        let is_replaced = |name: &str| name == DESCRIPTOR_VARIABLE || env.contains_key(name);
        let inherited = INHERITED.iter().filter(|(name, _)| !is_replaced(name));
        let added = env.iter().map(|(name, value)| format!("{name}={value}"));
        let search = env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let search = search.unwrap_or("/usr/bin:/bin".into());
        Ok(Self {
            role: job.role,
            program: CString::new(resolve(job, &search)?.as_os_str().as_bytes())?,
            folder: CString::new(job.folder.as_os_str().as_bytes())?,
            arguments: CStringArray::new([], job.wrapper.iter().chain(&job.words).cloned())?,
            environment: CStringArray::new(inherited.map(|(_, entry)| entry), added)?,
            stdin: job.stdin.clone().unwrap_or("/dev/null".into()),
        })
    }

    /// Opens the file afresh, so that each run reads it from the beginning.
    pub fn open_stdin(&self) -> io::Result<File> {
        let unreadable =
            |cause| io::Error::other(format!("its stdin {}: {cause}", self.stdin.display()));
        File::open(&self.stdin).map_err(unreadable)
    }

    /// Runs in the child before exec, to set its process group, signal actions, file descriptors
    /// and working directory. Returns false if a call failed.
    pub fn set_up_child(&self, stdin: &File) -> bool {
        // SAFETY: `dup2` only rearranges this process's descriptors, which nothing here uses again.
        let redirect = |from: RawFd, to: RawFd| unsafe { libc::dup2(from, to) } >= 0;
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL);
        for signal in [libc::SIGPIPE, libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            // SAFETY: restores the default action, so no handler is involved.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0)).is_ok()
            && redirect(stdin.as_raw_fd(), libc::STDIN_FILENO)
            && (self.role != Role::Worker || redirect(libc::STDOUT_FILENO, PROTOCOL_DESCRIPTOR))
            && (self.role == Role::Command || redirect(libc::STDERR_FILENO, libc::STDOUT_FILENO))
            && nix::unistd::chdir(self.folder.as_c_str()).is_ok()
    }

    /// Calls `execve`, and so returns only if that failed.
    pub fn execute(&self) {
        let [arguments, environment] =
            [&self.arguments, &self.environment].map(|it| it.pointers.as_ptr());
        // SAFETY: all three point to null-terminated data that `self` keeps alive.
        unsafe { libc::execve(self.program.as_ptr(), arguments, environment) };
    }
}

/// Finds the job's executable. Searching `PATH` here, and not in the child, keeps the search out of
/// the measured time.
fn resolve(job: &Job, search: &OsString) -> io::Result<PathBuf> {
    let name = job.wrapper.first().unwrap_or(&job.words[0]);
    let runnable = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let here = job.folder.join(name);
    let found = match name.contains('/') {
        true => Some(here.clone()).filter(runnable),
        false => {
            std::env::split_paths(search).map(|it| job.folder.join(it).join(name)).find(runnable)
        }
    };
    found.ok_or_else(|| match (name.contains('/'), here.is_file()) {
        (true, true) => io::Error::other("it is not executable; run chmod +x on it"),
        (true, false) => io::Error::other("there is no such file"),
        (false, true) => io::Error::other(format!("it is not on PATH; write ./{name}")),
        (false, false) => io::Error::other("it is not on PATH; install it or correct the name"),
    })
}
