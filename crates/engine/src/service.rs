//! A server that stays up beside a subject.

use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use evidence_model::lane::Service;
use evidence_process::{Deadline, Fault, Step, Supervisor};

use crate::context::CellContext;
use crate::launch::Launch;

const BETWEEN_PROBES: Duration = Duration::from_millis(10);

pub(crate) struct RunningService {
    pub supervisor: Supervisor,
}

impl RunningService {
    pub fn start(launch: Launch, service: &Service, context: &CellContext) -> Step<Self> {
        let (mut supervisor, job) = launch.supervise()?;
        supervisor.start(&job)?;
        let mut running = Self { supervisor };
        match running.wait_until_ready(service, context) {
            Ok(()) => Ok(running),
            Err(fault) => Err(running.supervisor.explain(fault).of("the service")),
        }
    }

    pub fn ensure_alive(&mut self) -> Step<()> {
        self.check_for_exit(Duration::ZERO)
            .map_err(|fault| self.supervisor.explain(fault).of("the service"))
    }

    /// Waits up to `patience` for the server to exit, which is a fault.
    fn check_for_exit(&mut self, patience: Duration) -> Step<()> {
        match self.supervisor.poll(patience)? {
            // A server that puts itself in the background is still ours to end.
            Some(ended) if ended.code() != Some(0) || !ended.left_running => {
                Err(Fault::Failed(ended.describe()))
            }
            _ => Ok(()),
        }
    }

    fn wait_until_ready(&mut self, service: &Service, context: &CellContext) -> Step<()> {
        let deadline = Deadline::after(context.timeout);
        let late = |fault: Fault| fault.reword(|what| format!("was not ready: it {what}"));
        let probe = context.hook(&service.ready)?.map(|job| Launch::of(job).supervise());
        let mut probe = probe.transpose()?;
        loop {
            let is_ready = match &mut probe {
                Some((supervisor, job)) => {
                    supervisor.start(job)?;
                    let ended = supervisor.wait(deadline, &mut |_| ());
                    let probe = format!("was not ready: the `ready` command `{}`", job.words[0]);
                    ended.map_err(|fault| fault.of(&probe))?.code() == Some(0)
                }
                None => {
                    TcpStream::connect((Ipv4Addr::LOCALHOST, context.case.port.unwrap_or_default()))
                        .is_ok()
                }
            };
            self.check_for_exit(if is_ready { Duration::ZERO } else { BETWEEN_PROBES })?;
            if is_ready {
                return Ok(());
            }
            deadline.check().map_err(late)?;
        }
    }
}
