//! The caller's handle to a supervisor process.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use evidence_harness::protocol::send;
use evidence_observe::{Observed, TraceOptions};
use serde::Serialize;

use super::inbox::{Inbox, receive};
use super::pool::SupervisorProcess;
use crate::deadline::Deadline;
use crate::fault::{Fault, Step};
use crate::fd_passing;
use crate::job::{Ended, Job, Role};
use crate::messages::{FromSupervisor, RegionEdge, ToSupervisor};

const MAX_LINE_BYTES: usize = 256 << 20;

static JOBS_PROCESSOR_NS: AtomicU64 = AtomicU64::new(0);

/// The user and system CPU time of all jobs that have exited since the previous call.
pub fn take_jobs_processor_ns() -> u64 {
    JOBS_PROCESSOR_NS.swap(0, Ordering::Relaxed)
}

/// Exclusive use of one supervisor process, which runs one job at a time. Dropping it kills
/// everything that its jobs started. If nothing is running, the process is kept for reuse.
pub struct Supervisor {
    /// None once the process has been shut down.
    process: Option<SupervisorProcess>,
    last_job: Option<Job>,
    /// What the supervisor sends on the control socket.
    replies: Inbox,
    /// The data channel: a worker's socket, or a command's stdout.
    data: Inbox,
    /// The data channel again, for writing to a worker.
    requests: Option<UnixStream>,
    ended: Option<Ended>,
    /// The tracer's reply, which holds None if the job was too busy for an edge.
    observed: Option<Option<Observed>>,
}

/// Runs one hook, which must exit with code 0. If it left processes running, returns their
/// supervisor, and they live until that is dropped.
pub fn run_once(job: &Job, limit: Duration) -> Step<Option<Supervisor>> {
    let mut supervisor =
        Supervisor::lease(Role::Hook, job.watch.clone().map(TraceOptions::watching))?;
    let ended = supervisor.run(job, limit, &[0], &mut |_| ())?;
    Ok(ended.left_running.then_some(supervisor))
}

/// Whether this machine lets us trace a child. The first call finds out by tracing a shell.
pub fn can_observe() -> bool {
    static ANSWER: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let probe = || {
        let mut supervisor = Supervisor::lease(Role::Command, Some(TraceOptions::default()))?;
        let words = ["sh", "-c", ":"].map(String::from).into();
        let job = Job { words, folder: "/".into(), role: Role::Command, ..Job::default() };
        supervisor.mark_edge(true)?;
        supervisor.run(&job, Duration::from_secs(60), &[0], &mut |_| ())?;
        supervisor.mark_edge(false)
    };
    *ANSWER.get_or_init(|| probe().map_or(true, |observed| !observed.counts.is_empty()))
}

impl Supervisor {
    /// Takes an idle supervisor or starts one, and gives it a new data channel. With `options`, it
    /// traces every job.
    pub fn lease(role: Role, options: Option<TraceOptions>) -> Step<Self> {
        let observes = options.is_some();
        let process = SupervisorProcess::take(observes)?;

        let (data, data_end, requests): (OwnedFd, OwnedFd, _) = if role == Role::Worker {
            let (ours, theirs) = UnixStream::pair()?;
            (ours.try_clone()?.into(), theirs.into(), Some(ours))
        } else {
            let (ours, theirs) = io::pipe()?;
            (ours.into(), theirs.into(), None)
        };
        fd_passing::send(&process.control, &ToSupervisor::Lease(options), data_end)?;
        let mut leased = Self {
            replies: Inbox::new(process.control.try_clone()?),
            process: Some(process),
            last_job: None,
            data: Inbox::new(data),
            requests,
            ended: None,
            observed: None,
        };
        // The lease travels on the control socket and a region edge on the watchdog socket, and
        // different threads read them. An edge sent now could be handled before the lease has
        // created the tracer, and be lost. So wait for the lease to be acknowledged.
        observes.then(|| leased.await_observer()).transpose()?;
        Ok(leased)
    }

    /// Opens or closes the region in which the tracer counts, and waits until that is done. Closing
    /// returns the counts.
    pub fn mark_edge(&mut self, opens: bool) -> Step<Observed> {
        send(&self.process()?.watchdog, &RegionEdge { opens, settle: false })?;
        Ok(self.await_observer()?.unwrap_or_default())
    }

    /// As [`Self::mark_edge`], once the job is idle. None if it is still busy after `limit`.
    pub fn mark_edge_at_rest(&mut self, opens: bool, limit: Duration) -> Step<Option<Observed>> {
        let start = Instant::now();
        loop {
            send(&self.process()?.watchdog, &RegionEdge { opens, settle: true })?;
            let observed = self.await_observer()?;
            if observed.is_some() || start.elapsed() >= limit {
                return Ok(observed);
            }
        }
    }

    fn await_observer(&mut self) -> Step<Option<Observed>> {
        let deadline = Deadline::after(Duration::from_secs(60));
        loop {
            self.receive_once(deadline.check()?)?;
            if let Some(observed) = self.observed.take() {
                return Ok(observed);
            }
        }
    }

    /// Starts a job without waiting for it.
    pub fn start(&mut self, job: &Job) -> Step<()> {
        self.ended = None;
        let message = match self.last_job.as_ref() == Some(job) {
            true => ToSupervisor::Repeat,
            false => ToSupervisor::Start(self.last_job.insert(job.clone()).clone()),
        };
        Ok(send(&self.process()?.control, &message)?)
    }

    /// Runs a job, which must exit with one of `exit_codes` within `limit`. `output` receives what
    /// it writes to the data channel.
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

    /// Waits until the job has exited and `output` has received all that it wrote.
    pub fn wait(&mut self, deadline: Deadline, output: &mut dyn FnMut(&[u8])) -> Step<Ended> {
        loop {
            let timeout = if self.ended.is_some() { Duration::ZERO } else { deadline.check()? };
            let heard = self.receive_once(timeout)?;
            output(&self.data.pending);
            self.data.pending.clear();
            if let Some(ended) = self.ended.filter(|_| !heard) {
                return Ok(ended);
            }
        }
    }

    /// Waits up to `timeout` for news, and returns how the job ended if it has.
    pub fn poll(&mut self, timeout: Duration) -> Step<Option<Ended>> {
        self.receive_once(timeout)?;
        Ok(self.ended)
    }

    /// Sends a worker one message. A failed write is ignored: if the worker has died, the next
    /// [`Self::read_line`] reports how.
    pub fn send(&mut self, message: &impl Serialize, deadline: Deadline) -> Step<()> {
        if let Some(socket) = &self.requests {
            socket.set_write_timeout(Some(deadline.check()?.max(Duration::from_millis(1))))?;
            let _ = send(socket, message);
        }
        Ok(())
    }

    /// The worker's next message. Fails if the worker exits before sending one.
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
            let timeout = if earlier.is_some() { Duration::ZERO } else { deadline.check()? };
            if let (false, Some(ended)) = (self.receive_once(timeout)?, earlier) {
                return Err(Fault::Failed(format!("{} before it replied", ended.describe())));
            }
        }
    }

    /// Shuts down our writing side of a worker's socket, which tells the worker to exit.
    pub fn hang_up(&mut self) {
        if let Some(socket) = &self.requests {
            let _ = socket.shutdown(Shutdown::Write);
        }
    }

    /// Shuts down the supervisor and its jobs, and appends their last lines of output to `fault`.
    pub fn explain(&mut self, fault: Fault) -> Fault {
        let Some(mut process) = self.process.take() else { return fault };
        process.end();
        fault.reword(|message| format!("{message}\n{}", process.tail.text()).trim_end().into())
    }

    /// Reads once from the data channel or the control socket, and handles the supervisor's
    /// messages. Returns whether either was readable.
    fn receive_once(&mut self, timeout: Duration) -> Step<bool> {
        let heard = receive([&mut self.data, &mut self.replies], timeout);
        while let Some(line) = self.replies.take_line() {
            match serde_json::from_slice(&line).map_err(io::Error::from)? {
                FromSupervisor::Observed(observed) => self.observed = Some(Some(observed)),
                FromSupervisor::StillBusy => self.observed = Some(None),
                FromSupervisor::Ended(ended) => {
                    JOBS_PROCESSOR_NS.fetch_add(ended.user_ns + ended.system_ns, Ordering::Relaxed);
                    self.ended = Some(ended);
                }
                FromSupervisor::NotStarted(why) => {
                    return Err(Fault::Failed(format!("could not start: {why}")));
                }
            }
        }
        if self.replies.closed {
            return Err(lost());
        }
        Ok(heard)
    }

    /// The supervisor's own process id. Everything that its jobs start is below it.
    pub fn pid(&self) -> Step<u32> {
        Ok(self.process()?.pid())
    }

    /// Our ends of the sockets whose closing tells the supervisor to kill everything.
    pub(crate) fn sockets(&self) -> Step<[&UnixStream; 2]> {
        self.process().map(|process| [&process.control, &process.watchdog])
    }

    fn process(&self) -> Step<&SupervisorProcess> {
        self.process.as_ref().ok_or_else(lost)
    }
}

fn lost() -> Fault {
    Fault::Failed("lost its supervisor".into())
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let is_idle = self.ended.is_some_and(|ended| !ended.left_running) && !self.replies.closed;
        if let Some(process) = self.process.take().filter(|_| is_idle) {
            process.put_back();
        }
    }
}
