//! Who is observed in the counting pass, and telling their supervisor where the region is.

use std::path::{Component, Path, PathBuf};

use evidence_analysis::Rules;
use evidence_harness::spec::LaneSpec;
use evidence_harness::sql::{STATEMENTS, TRANSACTIONS};
use evidence_observe::{Observed, PathFilter, TraceOptions};

use crate::error::Step;
use crate::site::Place;
use crate::supervisor::Supervisor;

pub(super) enum Watcher<'a> {
    Nobody,
    Subject,
    Service(&'a mut Supervisor),
}

impl Watcher<'_> {
    pub fn begin(&mut self, subject: &mut Supervisor) -> Step<()> {
        self.edge(subject, true).map(drop)
    }

    pub fn end(&mut self, subject: &mut Supervisor) -> Step<Observed> {
        self.edge(subject, false)
    }

    fn edge(&mut self, subject: &mut Supervisor, opens: bool) -> Step<Observed> {
        match self {
            Self::Nobody => Ok(Observed::default()),
            Self::Subject => subject.mark_edge(opens, false),
            Self::Service(service) => service.mark_edge(opens, true),
        }
    }
}

/// Tracing slows a program and rules out sudo and sanitizers, so a lane must ask for its counters.
fn is_wanted(spec: &LaneSpec, rules: &Rules) -> bool {
    let is_observed = |name: &String| {
        evidence_observe::counters().chain([STATEMENTS, TRANSACTIONS]).any(|it| it == name)
    };
    spec.observe || !spec.counters.is_empty() || rules.named().any(is_observed)
}

pub(super) fn watch(place: &Place) -> Step<Option<TraceOptions>> {
    let spec = &place.plan.file.spec;
    let rules = &place.plan.rules;
    if !place.variant.observe.unwrap_or_else(|| is_wanted(spec, rules)) {
        return Ok(None);
    }
    let filters =
        spec.counters.iter().filter(|(_, it)| it.statements.is_none()).map(|(name, it)| {
            let under = place.path(&it.under)?;
            let must_exist = under.as_deref().map(without_parent_steps).is_some_and(|path| {
                path.starts_with(&place.plan.root) && !path.starts_with(&place.case.scratch)
            });
            Ok(PathFilter { counter: name.clone(), calls: it.calls.clone(), under, must_exist })
        });
    let filters: Vec<PathFilter> = filters.collect::<Step<_>>()?;
    let files = place.variant.observe.unwrap_or(spec.observe)
        || !filters.is_empty()
        || rules.named().any(|name| evidence_observe::file_counters().any(|it| it == name));
    Ok(Some(TraceOptions { filters, files, is_service: place.service.is_some() }))
}

fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
