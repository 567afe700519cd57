//! The supervisor's own process.

use std::convert::Infallible;
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, mpsc};

use evidence_harness::protocol::send;
use evidence_observe::Observer;

use super::handover::Receiver;
use super::image::Image;
use super::launch::Launcher;
use super::{Job, Notice, Order, Role, descendants, observing};

/// Runs jobs one after another until the control socket closes.
pub fn serve() -> ExitCode {
    let Err(cause) = run_jobs();
    eprintln!("the supervisor failed: {cause}");
    descendants::end_all_and_exit()
}

fn run_jobs() -> io::Result<Infallible> {
    // Its own session keeps the terminal's Ctrl-C, and a kill of the engine's group, away.
    nix::unistd::setsid()?;
    descendants::adopt()?;
    let control = Arc::new(Mutex::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?)));
    // If the engine has gone, the control thread is already ending everything.
    let notify = move |notice: &Notice| drop(control.lock().map(|socket| send(&*socket, notice)));
    let (reply, (jobs, queue)) = (notify.clone(), mpsc::channel());
    std::thread::spawn(move || {
        let _ = take_orders(&jobs, reply);
        descendants::end_all_and_exit()
    });
    let (launcher, mut image) = (Launcher::new()?, Err(io::Error::other("there is no job")));
    loop {
        if let Some(job) = queue.recv().map_err(io::Error::other)? {
            image = Image::of(&job);
        }
        let ran = image.as_ref().map_err(ToString::to_string).and_then(|image| {
            let mut ended = launcher.run(image).map_err(|cause| cause.to_string())?;
            if image.role != Role::Hook {
                descendants::end_strays();
            }
            ended.left_running = descendants::remain() || descendants::group_lives();
            Ok(ended)
        });
        notify(&ran.map_or_else(Notice::NotStarted, Notice::Ended));
    }
}

/// Passes on each job to start, or None for the last one again.
fn take_orders(jobs: &mpsc::Sender<Option<Job>>, reply: impl Fn(&Notice)) -> io::Result<()> {
    let (mut control, mut line) = (BufReader::new(Receiver::default()), String::new());
    while control.read_line(&mut line)? > 0 {
        match serde_json::from_str(&std::mem::take(&mut line))? {
            Order::Lease(watch) => {
                let [data, output] = control.get_mut().take_channels()?;
                nix::unistd::dup2_stdout(data)?;
                nix::unistd::dup2_stderr(output)?;
                observing::start(watch);
            }
            Order::Start(job) => drop(jobs.send(Some(job))),
            Order::Again => drop(jobs.send(None)),
            Order::Edge { opens, settle } => {
                if settle {
                    observing::settle();
                }
                let observed = match opens {
                    true => observing::with(Observer::begin).and(None),
                    false => observing::with(Observer::end),
                };
                reply(&Notice::Edge(observed.unwrap_or_default()));
            }
        }
    }
    Ok(())
}
