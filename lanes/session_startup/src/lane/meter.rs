//! Counts and times the calls at the ports.

use std::io::Result;

use evidence_harness::Recorder;

use crate::ports::{Around, Intercepted};

pub(super) const TOOL_CALLS: &str = "tool.calls";
pub(super) const SESSION_CALLS: &str = "session_fs.calls";
pub(super) const LISTS: &str = "dir.lists";
pub(super) const WRITES: &str = "inventory.writes";
pub(super) const BYTES_WRITTEN: &str = "inventory.bytes_written";
pub(super) const COUNTERS: [&str; 5] = [TOOL_CALLS, SESSION_CALLS, LISTS, WRITES, BYTES_WRITTEN];

pub(super) struct Meter(Recorder);

pub(super) fn metered<P>(port: P, recorder: &Recorder) -> Box<Intercepted<P, Meter>> {
    COUNTERS.iter().for_each(|counter| recorder.declare(counter));
    Box::new(Intercepted { port, around: Meter(recorder.clone()) })
}

impl Around for Meter {
    fn around<T>(
        &self,
        call: &'static str,
        bytes: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let recorder = &self.0;
        match call.split_once('.').unwrap_or_default() {
            ("tool", method) => {
                recorder.add_labelled(TOOL_CALLS, method, 1);
                recorder.stage("tool", work)
            }
            ("state", method) => {
                recorder.add(WRITES, u64::from(method.ends_with("_synced")));
                recorder.add(BYTES_WRITTEN, bytes as u64);
                recorder.stage("persistence", work)
            }
            (_, method) => {
                recorder.add_labelled(
                    if method == "list" { LISTS } else { SESSION_CALLS },
                    method,
                    1,
                );
                work()
            }
        }
    }
}
