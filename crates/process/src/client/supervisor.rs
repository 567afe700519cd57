//! The engine's end of a supervisor.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use evidence_harness::protocol::send;
use evidence_observe::{Observed, TraceOptions};
use serde::Serialize;

use super::inbox::{Inbox, receive};
use super::pool::Process;
use crate::deadline::Deadline;
use crate::fault::{Fault, Step};
use crate::fd_passing;
use crate::job::{Ended, Job, Role};
use crate::messages::{Edge, Notice, Order};

const MAX_LINE_BYTES: usize = 256 << 20;

static JOBS_PROCESSOR_NS: AtomicU64 = AtomicU64::new(0);

/// The processor time of the jobs that have ended since this was last called.
pub fn take_jobs_processor_ns() -> u64 {
    JOBS_PROCESSOR_NS.swap(0, Ordering::Relaxed)
}

/// Dropping it ends everything that its jobs started.
pub struct Supervisor {
    /// None once it has been ended.
    process: Option<Process>,
    last_job: Option<Job>,
    notices: Inbox,
    /// A worker's socket, or a command's stdout.
    data: Inbox,
    requests: Option<UnixStream>,
    ended: Option<Ended>,
    observed: Option<Observed>,
}

/// Runs one hook to its end. The supervisor comes back only if the hook left something running.
pub fn run_once(job: &Job, limit: Duration) -> Step<Option<Supervisor>> {
    let mut supervisor = Supervisor::lease(Role::Hook, None)?;
    let ended = supervisor.run(job, limit, &[0], &mut |_| ())?;
    Ok(ended.left_running.then_some(supervisor))
}

/// Whether this machine lets us trace a child.
pub fn can_observe() -> bool {
    static ANSWER: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let probe = || {
        let mut supervisor = Supervisor::lease(Role::Command, Some(TraceOptions::default()))?;
        let words = ["sh", "-c", ":"].map(String::from).into();
        let job = Job { words, folder: "/".into(), role: Role::Command, ..Job::default() };
        supervisor.mark_edge(true, false)?;
        supervisor.run(&job, Duration::from_secs(60), &[0], &mut |_| ())?;
        supervisor.mark_edge(false, false)
    };
    *ANSWER.get_or_init(|| probe().map_or(true, |observed| !observed.counts.is_empty()))
}

impl Supervisor {
    /// A supervisor with a fresh data channel. With `options`, it traces every job.
    pub fn lease(role: Role, options: Option<TraceOptions>) -> Step<Self> {
        let observes = options.is_some();
        let process = Process::take(observes)?;

        let (data, data_end, requests): (OwnedFd, OwnedFd, _) = if role == Role::Worker {
            let (ours, theirs) = UnixStream::pair()?;
            (ours.try_clone()?.into(), theirs.into(), Some(ours))
        } else {
            let (ours, theirs) = io::pipe()?;
            (ours.into(), theirs.into(), None)
        };
        fd_passing::send(&process.control, &Order::Lease(options), data_end)?;
        let mut leased = Self {
            notices: Inbox::new(process.control.try_clone()?),
            process: Some(process),
            last_job: None,
            data: Inbox::new(data),
            requests,
            ended: None,
            observed: None,
        };
        // An edge comes by the lifeline, and must not overtake the lease.
        observes.then(|| leased.hear_observer()).transpose()?;
        Ok(leased)
    }

    /// Opens or closes the observer's region, and waits until it has.
    pub fn mark_edge(&mut self, opens: bool, settle: bool) -> Step<Observed> {
        send(&self.process()?.lifeline, &Edge { opens, settle })?;
        self.hear_observer()
    }

    fn hear_observer(&mut self) -> Step<Observed> {
        let deadline = Deadline::after(Duration::from_secs(60));
        loop {
            self.listen(deadline.check()?)?;
            if let Some(observed) = self.observed.take() {
                return Ok(observed);
            }
        }
    }

    pub fn start(&mut self, job: &Job) -> Step<()> {
        self.ended = None;
        let order = match self.last_job.as_ref() == Some(job) && !job.needs_every_peak {
            true => Order::Again,
            false => Order::Start(self.last_job.insert(job.clone()).clone()),
        };
        Ok(send(&self.process()?.control, &order)?)
    }

    /// Runs a job, which must exit with one of `exit_codes`. `output` receives its data channel.
    pub fn run(
        &mut self,
        job: &Job,
        limit: Duration,
        exit_codes: &[i32],
        output: &mut dyn FnMut(&[u8]),
    ) -> Step<Ended> {
        let ended = self.start(job).and_then(|()| self.wait(Deadline::after(limit), output));
        let accepted = ended.and_then(|ended| match ended.code() {
            Some(code) if exit_codes.contains(&code) => Ok(ended),
            _ => Err(Fault::Failed(ended.describe())),
        });
        accepted.map_err(|fault| self.explain(fault).of(&format!("`{}`", job.words[0])))
    }

    pub fn wait(&mut self, deadline: Deadline, output: &mut dyn FnMut(&[u8])) -> Step<Ended> {
        loop {
            let patience = if self.ended.is_some() { Duration::ZERO } else { deadline.check()? };
            let heard = self.listen(patience)?;
            output(&self.data.pending);
            self.data.pending.clear();
            if let Some(ended) = self.ended.filter(|_| !heard) {
                return Ok(ended);
            }
        }
    }

    /// How the job ended, if it has within `patience`.
    pub fn poll(&mut self, patience: Duration) -> Step<Option<Ended>> {
        self.listen(patience)?;
        Ok(self.ended)
    }

    /// Sends a worker one message. If it has gone, the next [`Self::read_line`] says how.
    pub fn send(&mut self, message: &impl Serialize, deadline: Deadline) -> Step<()> {
        if let Some(socket) = &self.requests {
            socket.set_write_timeout(Some(deadline.check()?.max(Duration::from_millis(1))))?;
            let _ = send(socket, message);
        }
        Ok(())
    }

    pub fn read_line(&mut self, deadline: Deadline) -> Step<Vec<u8>> {
        loop {
            if let Some(line) = self.data.take_line() {
                return Ok(line);
            }
            if self.data.pending.len() > MAX_LINE_BYTES {
                let advice = "return a hash of a large answer";
                return Err(Fault::Failed(format!("sent a line of over 256 MiB; {advice}")));
            }
            let earlier = self.ended;
            let patience = if earlier.is_some() { Duration::ZERO } else { deadline.check()? };
            if let (false, Some(ended)) = (self.listen(patience)?, earlier) {
                return Err(Fault::Failed(format!("{} before it replied", ended.describe())));
            }
        }
    }

    /// Tells a worker that there is nothing more to do.
    pub fn hang_up(&mut self) {
        if let Some(socket) = &self.requests {
            let _ = socket.shutdown(Shutdown::Write);
        }
    }

    /// Ends everything, and adds the last of what it printed to `fault`.
    pub fn explain(&mut self, fault: Fault) -> Fault {
        let Some(mut process) = self.process.take() else { return fault };
        process.end();
        fault.reword(|message| format!("{message}\n{}", process.tail.text()).trim_end().into())
    }

    fn listen(&mut self, patience: Duration) -> Step<bool> {
        let heard = receive([&mut self.data, &mut self.notices], patience);
        while let Some(line) = self.notices.take_line() {
            match serde_json::from_slice(&line).map_err(io::Error::from)? {
                Notice::Observed(observed) => self.observed = Some(observed),
                Notice::Ended(ended) => {
                    JOBS_PROCESSOR_NS.fetch_add(ended.user_ns + ended.system_ns, Ordering::Relaxed);
                    self.ended = Some(ended);
                }
                Notice::NotStarted(why) => {
                    return Err(Fault::Failed(format!("could not start: {why}")));
                }
            }
        }
        if self.notices.closed {
            return Err(lost());
        }
        Ok(heard)
    }

    fn process(&self) -> Step<&Process> {
        self.process.as_ref().ok_or_else(lost)
    }
}

fn lost() -> Fault {
    Fault::Failed("lost its supervisor".into())
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let is_idle = self.ended.is_some_and(|ended| !ended.left_running) && !self.notices.closed;
        if let Some(process) = self.process.take().filter(|_| is_idle) {
            process.put_back();
        }
    }
}
