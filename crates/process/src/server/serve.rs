//! The supervisor's two loops. The main thread runs the jobs that arrive on the control socket, and
//! the watchdog thread reads the watchdog socket.

use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use evidence_harness::protocol::send;
use evidence_observe::Observer;
use nix::fcntl::{FcntlArg, OFlag, fcntl};

use super::exec::PreparedExec;
use super::launch::{Launcher, trace_leftovers};
use super::{descendants, tracing};
use crate::fd_passing::ControlReader;
use crate::job::{Ended, Role};
use crate::messages::{FromSupervisor, RegionEdge, ToSupervisor};

/// The `main` of a supervisor. Runs jobs one after another until the caller closes its sockets or
/// dies, then kills every descendant and exits.
pub fn serve() -> ExitCode {
    if let Err(cause) = serve_control_socket() {
        eprintln!("the supervisor failed: {cause}");
    }
    descendants::terminate_all_and_exit()
}

fn serve_control_socket() -> io::Result<()> {
    // In a session of its own, the supervisor receives neither the terminal's Ctrl-C nor a signal
    // sent to the caller's process group, so it survives to clean up.
    nix::unistd::setsid()?;
    let control = Arc::new(Mutex::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?)));
    let watchdog = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    descendants::become_subreaper(watchdog.try_clone()?)?;
    // A failed write is ignored: the caller has gone, so the watchdog thread is already shutting
    // everything down.
    let notify =
        move |message: &FromSupervisor| drop(control.lock().map(|socket| send(&*socket, message)));
    let reply = notify.clone();
    std::thread::spawn(move || {
        let _ = serve_watchdog_socket(watchdog, reply);
        descendants::terminate_all_and_exit()
    });
    let (launcher, mut prepared) = (Launcher::new()?, Err("there is no job".into()));
    let (mut requests, mut line) = (BufReader::new(ControlReader::default()), String::new());
    while requests.read_line(&mut line)? > 0 {
        let message = serde_json::from_str(&std::mem::take(&mut line))?;
        let is_repeat = matches!(message, ToSupervisor::Repeat);
        match message {
            ToSupervisor::Lease(options) => {
                let data = requests.get_mut().channel.take().ok_or(io::ErrorKind::NotFound)?;
                nix::unistd::dup2_stdout(data)?;
                // All jobs share this pipe, and an earlier one may have made it non-blocking.
                fcntl(io::stderr(), FcntlArg::F_SETFL(OFlag::empty()))?;
                if let Some(options) = options {
                    tracing::start(options);
                    notify(&FromSupervisor::Observed(Default::default()));
                }
                continue;
            }
            ToSupervisor::Start(job) => {
                prepared = PreparedExec::of(&job).map_err(|cause| cause.to_string())
            }
            ToSupervisor::Repeat => {}
        }
        let ran =
            prepared.as_ref().map_err(String::clone).and_then(|it| run(it, is_repeat, &launcher));
        notify(&ran.map_or_else(FromSupervisor::NotStarted, FromSupervisor::Ended));
        if tracing::is_watching() {
            trace_leftovers(0);
        }
    }
    Ok(())
}

fn run(prepared: &PreparedExec, is_repeat: bool, launcher: &Launcher) -> Result<Ended, String> {
    let ended = launcher.run(prepared, is_repeat).map_err(|cause| cause.to_string())?;
    if prepared.role != Role::Hook {
        descendants::kill_leftovers();
    } else if tracing::is_watching() {
        // `any_remain` would swallow the ptrace stops of a daemon, which would then hang.
        return Ok(Ended { left_running: trace_leftovers(libc::WNOHANG), ..ended });
    }
    Ok(Ended {
        left_running: descendants::any_remain() || descendants::job_group_is_alive(),
        ..ended
    })
}

/// Opens and closes the tracer's regions on request, until the socket closes.
fn serve_watchdog_socket(watchdog: UnixStream, reply: impl Fn(&FromSupervisor)) -> io::Result<()> {
    for line in BufReader::new(watchdog).lines() {
        let RegionEdge { opens, settle } = serde_json::from_str(&line?)?;
        if settle && !tracing::settle() {
            reply(&FromSupervisor::StillBusy);
            continue;
        }
        let observed = match opens {
            true => tracing::with_observer(Observer::begin).and(None),
            false => tracing::with_observer(Observer::end),
        };
        reply(&FromSupervisor::Observed(observed.unwrap_or_default()));
    }
    Ok(())
}
