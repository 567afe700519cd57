//! Where nothing can be observed, every counter is absent and says why.

use nix::unistd::Pid;

use crate::{Observed, Watch};

pub struct Filter;

impl Filter {
    pub fn build(_watch: &Watch) -> Self {
        Self
    }

    pub fn install(&self) -> bool {
        false
    }
}

pub struct Observer(Watch);

impl Observer {
    pub const WAIT_FLAGS: i32 = 0;

    pub fn new(watch: Watch) -> Self {
        Self(watch)
    }

    pub fn watch(&self) -> &Watch {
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
