//! A server that stays up beside a subject.

use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use evidence_harness::spec::Service;
use evidence_observe::TraceOptions;

use crate::error::{Fault, Step};
use crate::site::Place;
use crate::supervisor::{Deadline, Role, Supervisor};

const BETWEEN_PROBES: Duration = Duration::from_millis(10);

pub(super) struct RunningService {
    pub supervisor: Supervisor,
}

impl RunningService {
    pub fn start(service: &Service, place: &Place, watch: Option<TraceOptions>) -> Step<Self> {
        let mut supervisor = Supervisor::lease(Role::Hook, watch)?;
        supervisor.start(&place.job(&service.command, Role::Hook)?)?;
        let mut running = Self { supervisor };
        match running.wait_until_ready(service, place) {
            Ok(()) => Ok(running),
            Err(fault) => Err(running.supervisor.explain(fault).of("the service")),
        }
    }

    pub fn ensure_alive(&mut self) -> Step<()> {
        self.watch(Duration::ZERO).map_err(|fault| self.supervisor.explain(fault).of("the service"))
    }

    fn watch(&mut self, patience: Duration) -> Step<()> {
        match self.supervisor.poll(patience)? {
            // A server that puts itself in the background is still ours to end.
            Some(ended) if ended.code() != Some(0) || !ended.left_running => {
                Err(Fault::Failed(ended.describe()))
            }
            _ => Ok(()),
        }
    }

    fn wait_until_ready(&mut self, service: &Service, place: &Place) -> Step<()> {
        let deadline = Deadline::after(place.timeout);
        let late = |fault: Fault| fault.reword(|what| format!("was not ready: it {what}"));
        let mut probe = match &service.ready {
            Some(program) => {
                Some((Supervisor::lease(Role::Hook, None)?, place.job(program, Role::Hook)?))
            }
            None => None,
        };
        loop {
            let is_ready = match &mut probe {
                Some((supervisor, job)) => {
                    supervisor.start(job)?;
                    let ended = supervisor.wait(deadline, &mut |_| ());
                    let probe = format!("was not ready: the `ready` command `{}`", job.words[0]);
                    ended.map_err(|fault| fault.of(&probe))?.code() == Some(0)
                }
                None => TcpStream::connect((Ipv4Addr::LOCALHOST, place.port.unwrap_or_default()))
                    .is_ok(),
            };
            self.watch(if is_ready { Duration::ZERO } else { BETWEEN_PROBES })?;
            if is_ready {
                return Ok(());
            }
            deadline.check().map_err(late)?;
        }
    }
}
