//! The supervisor's own process.

use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use evidence_harness::protocol::send;
use evidence_observe::Observer;
use nix::fcntl::{FcntlArg, OFlag, fcntl};

use super::exec::Image;
use super::launch::Launcher;
use super::{descendants, tracing};
use crate::fd_passing::Receiver;
use crate::job::{Ended, Role};
use crate::messages::{Edge, Notice, Order};

/// Runs jobs one after another until the engine lets go.
pub fn serve() -> ExitCode {
    if let Err(cause) = take_orders() {
        eprintln!("the supervisor failed: {cause}");
    }
    descendants::end_all_and_exit()
}

fn take_orders() -> io::Result<()> {
    // Its own session keeps the terminal's Ctrl-C, and a kill of the engine's group, away.
    nix::unistd::setsid()?;
    let control = Arc::new(Mutex::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?)));
    let lifeline = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    descendants::adopt(lifeline.try_clone()?)?;
    // If the engine has gone, the lifeline's thread is already ending everything.
    let notify = move |notice: &Notice| drop(control.lock().map(|socket| send(&*socket, notice)));
    let reply = notify.clone();
    std::thread::spawn(move || {
        let _ = hold(lifeline, reply);
        descendants::end_all_and_exit()
    });
    let (launcher, mut image) = (Launcher::new()?, Err("there is no job".into()));
    let (mut orders, mut line) = (BufReader::new(Receiver::default()), String::new());
    while orders.read_line(&mut line)? > 0 {
        let order = serde_json::from_str(&std::mem::take(&mut line))?;
        let is_repeat = matches!(order, Order::Again);
        match order {
            Order::Lease(options) => {
                let data = orders.get_mut().channel.take().ok_or(io::ErrorKind::NotFound)?;
                nix::unistd::dup2_stdout(data)?;
                // An earlier job may have made the pipe that they all share non-blocking.
                fcntl(io::stderr(), FcntlArg::F_SETFL(OFlag::empty()))?;
                if let Some(options) = options {
                    tracing::start(options);
                    notify(&Notice::Observed(Default::default()));
                }
                continue;
            }
            Order::Start(job) => image = Image::of(&job).map_err(|cause| cause.to_string()),
            Order::Again => {}
        }
        let ran =
            image.as_ref().map_err(String::clone).and_then(|it| run(it, is_repeat, &launcher));
        notify(&ran.map_or_else(Notice::NotStarted, Notice::Ended));
    }
    Ok(())
}

fn run(image: &Image, is_repeat: bool, launcher: &Launcher) -> Result<Ended, String> {
    let ended = launcher.run(image, is_repeat).map_err(|cause| cause.to_string())?;
    if image.role != Role::Hook {
        descendants::end_strays();
    }
    Ok(Ended { left_running: descendants::remain() || descendants::group_lives(), ..ended })
}

/// Opens and closes the observer's regions until the lifeline closes.
fn hold(lifeline: UnixStream, reply: impl Fn(&Notice)) -> io::Result<()> {
    for line in BufReader::new(lifeline).lines() {
        let Edge { opens, settle } = serde_json::from_str(&line?)?;
        if settle {
            tracing::settle();
        }
        let observed = match opens {
            true => tracing::with(Observer::begin).and(None),
            false => tracing::with(Observer::end),
        };
        reply(&Notice::Observed(observed.unwrap_or_default()));
    }
    Ok(())
}
