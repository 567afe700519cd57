//! Hooks that keep the project's current line of source where the tracer can read it.
//!
//! They slow Python and Node a good deal, so they are loaded only to explain a count that failed.

use std::fs::File;
use std::path::PathBuf;

use evidence_observe::sites::{SLOT_BYTES, SLOTS};
use evidence_process::{Job, Step};

use super::hooks::Hooks;
use crate::context::CellContext;

pub(super) struct SiteHooks {
    hooks: Hooks,
    top: PathBuf,
    pub table: PathBuf,
}

impl SiteHooks {
    pub fn new(context: &CellContext) -> Step<Self> {
        let hooks = Hooks::new(context, "sites")?;
        let table = hooks.folder.join("table");
        File::create(&table)?.set_len(SLOTS * SLOT_BYTES)?;
        Ok(Self { hooks, top: context.plan.top(), table })
    }

    pub fn add_to(&self, job: &mut Job) -> Step<()> {
        job.env.push(("EVIDENCE_SITES".into(), self.table.to_string_lossy().into()));
        job.env.push(("EVIDENCE_TOP".into(), self.top.to_string_lossy().into()));
        self.hooks.add_python(job, include_str!("sites_hook.py"))?;
        self.hooks.add_node(job, include_str!("sites_hook.cjs"))
    }
}
