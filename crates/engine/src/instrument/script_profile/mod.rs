//! A profile of Python and JavaScript functions, of which Valgrind sees only the interpreter.
//!
//! A hook is loaded into every Python and Node process through its environment. At exit it writes
//! its call tree into the profile folder, with the time that each node took inside the regions.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use evidence_harness::Counts;
use evidence_process::Step;
use nix::time::{ClockId, clock_gettime};

use super::hooks::Hooks;
use super::interface::{Instrument, Part, Readings, Supervisors};
use super::process_tree::wait_until_idle;
use crate::context::CellContext;
use crate::launch::{Launch, ProfileClock};

const SERVICE_REST_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct ScriptProfile {
    measured: Part,
    clock: ProfileClock,
    hooks: Hooks,
    profile_folder: PathBuf,
    /// One byte that Python's hook maps into memory: zero between regions, and otherwise a number
    /// that differs from the previous region's.
    region_flag: File,
    regions: usize,
    /// The monotonic time of each edge in microseconds, by which Node's hook picks its samples.
    edge_times: File,
}

impl ScriptProfile {
    pub fn new(context: &CellContext, clock: ProfileClock) -> Step<Self> {
        let hooks = Hooks::new(context, "profile")?;
        let region_flag = File::create(hooks.folder.join("region"))?;
        region_flag.set_len(1)?;
        Ok(Self {
            measured: Part::measured_in(context.variant),
            clock,
            profile_folder: context.profile_folder(),
            region_flag,
            regions: 0,
            edge_times: File::create(hooks.folder.join("edges"))?,
            hooks,
        })
    }

    fn mark_edge(&mut self, flag: u8) -> Step<()> {
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map_err(std::io::Error::from)?;
        self.region_flag.write_all_at(&[flag], 0)?;
        Ok(self
            .edge_times
            .write_all(format!("{}\n", Duration::from(now).as_micros()).as_bytes())?)
    }
}

impl Instrument for ScriptProfile {
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()> {
        if part != self.measured {
            return Ok(());
        }
        self.hooks.add_node(&mut launch.job, include_str!("profile_hook.cjs"))?;
        self.hooks.add_python(&mut launch.job, include_str!("profile_hook.py"))?;
        let clock = if self.clock == ProfileClock::Wall { "wall" } else { "processor" };
        launch.job.env.push(("EVIDENCE_PROFILE_CLOCK".into(), clock.into()));
        launch
            .job
            .env
            .push(("EVIDENCE_PROFILES".into(), self.profile_folder.to_string_lossy().into()));
        Ok(())
    }

    fn begin(&mut self, _supervisors: &mut Supervisors) -> Step<()> {
        self.regions += 1;
        self.mark_edge((self.regions % 255) as u8 + 1)
    }

    fn end(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        if let Some(service) =
            supervisors.service.as_ref().filter(|_| self.measured == Part::Service)
        {
            wait_until_idle(service.pid()?, SERVICE_REST_LIMIT);
        }
        self.mark_edge(0)
    }

    fn read(&mut self, _replied: &mut Counts) -> Step<Readings> {
        Ok(Readings::default())
    }
}
