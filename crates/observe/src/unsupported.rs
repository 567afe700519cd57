//! Replaces the tracer on platforms other than Linux on x86-64 or arm64. It has the same interface,
//! traces nothing, and reports every counter as absent with the reason.

use nix::unistd::Pid;

use crate::{Observed, TraceOptions};

pub struct SeccompFilter;

impl SeccompFilter {
    pub fn build(_options: &TraceOptions) -> Self {
        Self
    }

    pub fn install(&self) -> bool {
        false
    }
}

pub struct Observer(TraceOptions);

impl Observer {
    pub const WAIT_FLAGS: i32 = 0;

    pub fn new(options: TraceOptions) -> Self {
        Self(options)
    }

    pub fn options(&self) -> &TraceOptions {
        &self.0
    }

    pub fn attach(&mut self, _child: Pid) -> bool {
        false
    }

    pub fn filter_refused(&mut self) {}

    pub fn on_status(&mut self, _pid: Pid, _status: i32) {}

    pub fn activity(&self) -> Option<u64> {
        Some(0)
    }

    pub fn begin(&mut self) {}

    pub fn end(&mut self) -> Observed {
        self.0.all_absent("observing needs Linux on x86-64 or arm64; gate this counter there")
    }
}
