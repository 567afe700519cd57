//! Starting one job and timing it from `exec` to exit.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};

use evidence_harness::protocol::DESCRIPTOR_VARIABLE;
use evidence_observe::{Filter, Observer};
use nix::errno::Errno;
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{AccessFlags, ForkResult, Pid, access, fork};

use super::{Ended, Job, Role, descendants, observing};

const PROTOCOL_DESCRIPTOR: RawFd = 3;

const UNTRACED: i32 = 0;
/// The child waits, because a filter with no tracer would fail its calls.
const ATTACHING: i32 = 1;
const TRACED: i32 = 2;
const FILTER_REFUSED: i32 = 3;

/// Memory that the child writes between `fork` and `exec`, and that we read afterwards.
struct Shared {
    started_ns: AtomicU64,
    errno: AtomicI32,
    /// One of the constants below.
    tracing: AtomicI32,
}

pub(super) struct Launcher {
    shared: &'static Shared,
    inherited: BTreeMap<OsString, OsString>,
}

/// All that the child needs, made beforehand, since it may not allocate.
struct Image {
    program: CString,
    folder: CString,
    arguments: Strings,
    environment: Strings,
    stdin: File,
    filter: Option<Filter>,
    role: Role,
}

/// A null-terminated array of C strings.
struct Strings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    fn new(all: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let owned = all.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = owned.iter().map(|one| one.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { pointers, _owned: owned })
    }
}

fn now_ns() -> u64 {
    let now = clock_gettime(ClockId::CLOCK_MONOTONIC);
    now.map_or(0, |now| std::time::Duration::from(now).as_nanos() as u64)
}

impl Launcher {
    pub fn new() -> io::Result<Self> {
        let (access, sharing) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: asks for a fresh mapping, which touches no existing memory.
        let page = unsafe {
            libc::mmap(std::ptr::null_mut(), size_of::<Shared>(), access, sharing, -1, 0)
        };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the page is aligned, never unmapped, and zeroed, which is a valid `Shared`.
        let shared = unsafe { &*page.cast::<Shared>() };
        Ok(Self { shared, inherited: std::env::vars_os().collect() })
    }

    pub fn run(&mut self, job: &Job) -> io::Result<Ended> {
        let image = self.image(job)?;
        self.shared.errno.store(0, SeqCst);
        self.shared.started_ns.store(now_ns(), SeqCst);
        self.shared
            .tracing
            .store(if image.filter.is_some() { ATTACHING } else { UNTRACED }, SeqCst);
        let mut group = descendants::group();
        // A real `fork`, because after `vfork` a child inherits our whole peak memory.
        // SAFETY: the child makes only async-signal-safe calls before `exec` or `_exit`.
        let ForkResult::Parent { child } = (unsafe { fork() })? else { self.become_job(&image) };
        *group = Some(child);
        descendants::IS_WAITING.store(true, SeqCst);
        drop(group);
        let waited = match observing::with(|observer| observer.attach(child)) {
            Some(is_attached) => {
                self.shared.tracing.store(if is_attached { TRACED } else { UNTRACED }, SeqCst);
                self.follow(child, job.role == Role::Hook)
            }
            None => wait_for(child),
        };
        descendants::IS_WAITING.store(false, SeqCst);
        let (status, usage) = waited?;
        let wall_ns = now_ns().saturating_sub(self.shared.started_ns.load(SeqCst));
        if let errno @ 1.. = self.shared.errno.load(SeqCst) {
            let cause = io::Error::from_raw_os_error(errno);
            return Err(io::Error::other(format!("{cause}; if it is a script, check its #! line")));
        }
        let ns =
            |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
        let rss_unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        Ok(Ended {
            status,
            wall_ns,
            user_ns: ns(usage.ru_utime),
            system_ns: ns(usage.ru_stime),
            peak_rss_bytes: usage.ru_maxrss as u64 * rss_unit,
            left_running: false,
        })
    }

    /// Serves the observer until the child ends or, for a server that puts itself in the
    /// background, until all its descendants have.
    fn follow(&self, child: Pid, to_the_last: bool) -> io::Result<Ending> {
        // The next stop usually comes sooner than a sleeping processor wakes.
        let polls = if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
            200
        } else {
            0
        };
        let mut ending = None;
        while ending.is_none() || to_the_last {
            let polled =
                (0..polls).find_map(|_| wait_any(Observer::WAIT_FLAGS | libc::WNOHANG).transpose());
            let (pid, (status, usage)) =
                match polled.or_else(|| wait_any(Observer::WAIT_FLAGS).transpose()) {
                    Some(Ok(next)) => next,
                    Some(Err(cause)) => return ending.ok_or(cause),
                    None => continue,
                };
            observing::with(|observer| {
                if self.shared.tracing.load(SeqCst) == FILTER_REFUSED {
                    observer.filter_refused();
                }
                observer.on_status(pid, status);
            });
            if pid == child && !libc::WIFSTOPPED(status) {
                ending = Some((status, usage));
            }
        }
        ending.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn image(&self, job: &Job) -> io::Result<Image> {
        let descriptor = PROTOCOL_DESCRIPTOR.to_string();
        let mut env: BTreeMap<&OsStr, &OsStr> =
            self.inherited.iter().map(|(k, v)| (&**k, &**v)).collect();
        env.insert("PWD".as_ref(), job.folder.as_ref());
        env.extend(job.env.iter().map(|(name, value)| (OsStr::new(name), OsStr::new(value))));
        match job.role {
            Role::Worker => env.insert(DESCRIPTOR_VARIABLE.as_ref(), descriptor.as_ref()),
            _ => env.remove(OsStr::new(DESCRIPTOR_VARIABLE)),
        };
        let stdin = job.stdin.as_deref().unwrap_or(Path::new("/dev/null"));
        let unreadable =
            |cause| io::Error::other(format!("its stdin {}: {cause}", stdin.display()));
        Ok(Image {
            program: CString::new(resolve(job)?.as_os_str().as_bytes())?,
            folder: CString::new(job.folder.as_os_str().as_bytes())?,
            arguments: Strings::new(job.words.iter().map(|word| word.clone().into_bytes()))?,
            environment: Strings::new(
                env.iter().map(|(k, v)| [k.as_bytes(), v.as_bytes()].join(&b'=')),
            )?,
            stdin: File::open(stdin).map_err(unreadable)?,
            filter: observing::with(|_| Filter::build()),
            role: job.role,
        })
    }

    fn become_job(&self, image: &Image) -> ! {
        if arrange(image) {
            while self.shared.tracing.load(SeqCst) == ATTACHING {
                std::thread::yield_now();
            }
            if self.shared.tracing.load(SeqCst) == TRACED
                && !image.filter.as_ref().is_some_and(Filter::install)
            {
                self.shared.tracing.store(FILTER_REFUSED, SeqCst);
            }
            self.shared.started_ns.store(now_ns(), SeqCst);
            let Image { program, arguments, environment, .. } = image;
            // SAFETY: all three point to null-terminated data that `image` keeps alive.
            unsafe {
                libc::execve(
                    program.as_ptr(),
                    arguments.pointers.as_ptr(),
                    environment.pointers.as_ptr(),
                )
            };
        }
        self.shared.errno.store(Errno::last_raw(), SeqCst);
        // SAFETY: leaves without running the parent's destructors or exit handlers.
        unsafe { libc::_exit(127) }
    }
}

/// In the child: its group, signals, descriptors and folder. False if a call failed.
fn arrange(image: &Image) -> bool {
    // SAFETY: `dup2` only rearranges this process's descriptors, which nothing here uses again.
    let redirect = |from: RawFd, to: RawFd| unsafe { libc::dup2(from, to) } >= 0;
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL);
    for signal in [libc::SIGPIPE, libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        // SAFETY: restores the default action, so no handler is involved.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0)).is_ok()
        && redirect(image.stdin.as_raw_fd(), libc::STDIN_FILENO)
        && (image.role != Role::Worker || redirect(libc::STDOUT_FILENO, PROTOCOL_DESCRIPTOR))
        && (image.role == Role::Command || redirect(libc::STDERR_FILENO, libc::STDOUT_FILENO))
        && nix::unistd::chdir(image.folder.as_c_str()).is_ok()
}

/// Also reaps the orphans that end meanwhile, so that they do not linger as zombies.
fn wait_for(child: Pid) -> io::Result<Ending> {
    loop {
        if let Some((_, ending)) = wait_any(0)?.filter(|(pid, _)| *pid == child) {
            return Ok(ending);
        }
    }
}

/// A status as `wait` gives it, with the resources used.
type Ending = (i32, libc::rusage);

/// None when there is no news yet.
fn wait_any(flags: i32) -> io::Result<Option<(Pid, Ending)>> {
    // SAFETY: `rusage` is plain numbers, for which zero is valid.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to live local values.
    match Errno::result(unsafe { libc::wait4(-1, &mut status, flags, &mut usage) }) {
        Ok(0) | Err(Errno::EINTR) => Ok(None),
        other => Ok(Some((Pid::from_raw(other?), (status, usage)))),
    }
}

/// The file that the job would run. Searching `PATH` first keeps the search off the clock.
pub(crate) fn resolve(job: &Job) -> io::Result<PathBuf> {
    let name = &job.words[0];
    let runnable = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    if name.contains('/') {
        let path = job.folder.join(name);
        let why = if path.exists() {
            "it is not executable; run chmod +x on it"
        } else {
            "there is no such file"
        };
        return Some(path).filter(runnable).ok_or_else(|| io::Error::other(why));
    }
    let own = job.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
    let path = own.or_else(|| std::env::var_os("PATH")).unwrap_or("/usr/bin:/bin".into());
    let found =
        std::env::split_paths(&path).map(|it| job.folder.join(it).join(name)).find(runnable);
    found.ok_or_else(|| match job.folder.join(name).is_file() {
        true => io::Error::other(format!("it is not on PATH; write ./{name}")),
        false => io::Error::other("it is not on PATH; install it or correct the name"),
    })
}
