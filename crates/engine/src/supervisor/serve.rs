//! The supervisor's own process.

use std::io::{self, BufRead};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, mpsc};

use evidence_harness::protocol::send;
use evidence_observe::Observer;

use super::launch::Launcher;
use super::{Job, Notice, Order, Role, descendants, observing};

/// Runs jobs one after another until the control socket closes.
pub fn serve() -> ExitCode {
    let Err(cause) = run_jobs();
    eprintln!("the supervisor failed: {cause}");
    descendants::end_all_and_exit()
}

fn run_jobs() -> io::Result<std::convert::Infallible> {
    // Its own session keeps the terminal's Ctrl-C, and a kill of the engine's group, away.
    nix::unistd::setsid()?;
    descendants::adopt()?;
    let control = Arc::new(Mutex::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?)));
    // If the engine has gone, the control thread is already ending everything.
    let notify = move |notice: &Notice| drop(control.lock().map(|socket| send(&*socket, notice)));
    let reply = notify.clone();
    let (jobs, queue) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        for line in io::stdin().lock().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Order::Start(job)) => drop(jobs.send(job)),
                Ok(Order::Observe(watch)) => observing::start(watch),
                Ok(Order::Edge { opens, settle }) => {
                    if settle {
                        observing::settle();
                    }
                    let observed = match opens {
                        true => observing::with(Observer::begin).and(None),
                        false => observing::with(Observer::end),
                    };
                    reply(&Notice::Edge(observed.unwrap_or_default()));
                }
                Err(_) => break,
            }
        }
        descendants::end_all_and_exit()
    });
    let mut launcher = Launcher::new()?;
    loop {
        let job = queue.recv().map_err(io::Error::other)?;
        let notice = match launcher.run(&job) {
            Ok(mut ended) => {
                if job.role != Role::Hook {
                    descendants::end_strays();
                }
                ended.left_running = descendants::remain();
                Notice::Ended(ended)
            }
            Err(cause) => Notice::NotStarted(cause.to_string()),
        };
        notify(&notice);
    }
}
