//! The loop of the guardian process.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

use evidence_harness::protocol::send;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use super::messages::{Outcome, Request};
use crate::client::{dismiss_idle, run_once};
use crate::fault::Fault;
use crate::fd_passing::ControlReader;
use crate::interrupt;
use crate::job::Job;

/// When the caller dies, its supervisors give their jobs a second before they kill them. A clean-up
/// must not start while the programs that it cleans up after still run.
const UNTIL_JOBS_ARE_KILLED: Duration = Duration::from_millis(1200);

#[derive(Default)]
struct Held {
    jobs: BTreeMap<u64, (Job, Duration)>,
    descriptors: BTreeMap<Option<u64>, Vec<OwnedFd>>,
}

pub(crate) fn serve() -> ExitCode {
    let mut held = Held::default();
    let served = held.serve_requests();
    if !held.jobs.is_empty() {
        std::thread::sleep(UNTIL_JOBS_ARE_KILLED);
    }
    while let Some(&id) = held.jobs.keys().next_back() {
        held.run(id);
    }
    dismiss_idle();
    served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

impl Held {
    fn serve_requests(&mut self) -> io::Result<()> {
        interrupt::listen()?;
        let caller = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (mut requests, mut line) = (BufReader::new(ControlReader::default()), String::new());
        while requests.read_line(&mut line)? > 0 {
            match serde_json::from_str(&std::mem::take(&mut line))? {
                Request::Hold { id, job, limit } => drop(self.jobs.insert(id, (job, limit))),
                Request::KeepOpen(id) => {
                    if let Some(descriptor) = requests.get_mut().channel.take() {
                        fcntl(&descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
                        self.descriptors.entry(id).or_default().push(descriptor);
                    }
                }
                Request::Run(id) => send(&caller, &self.run(id))?,
            }
        }
        Ok(())
    }

    fn run(&mut self, id: u64) -> Outcome {
        let Some((job, limit)) = self.jobs.remove(&id) else { return Outcome::Done };
        let ran = interrupt::despite(|| run_once(&job, limit));
        self.descriptors.remove(&Some(id));
        match ran {
            Ok(_) => Outcome::Done,
            Err(Fault::Failed(why) | Fault::BadInput(why)) => Outcome::Failed(why),
            Err(Fault::TimedOut(why)) => Outcome::TimedOut(why),
            Err(Fault::Interrupted) => Outcome::Interrupted,
        }
    }
}
