//! System calls and database traffic, counted from outside by the tracer in a supervisor.

use std::path::{Component, Path, PathBuf};

use evidence_harness::Counts;
use evidence_model::Source;
use evidence_model::lane::CounterFilter;
use evidence_model::metric::catalogue::{FILE_CALLS, Group, OTHER_CALLS, declaration_of_counter};
use evidence_model::metric::{Declaration, LabelKind};
use evidence_observe::{Observed, PathFilter, TraceOptions};
use evidence_process::Step;

use super::interface::{Instrument, Part, Readings, Supervisors};
use crate::context::CellContext;
use crate::launch::Launch;

pub(super) struct Calls {
    options: TraceOptions,
    observed: Observed,
}

impl Calls {
    /// Tracing slows a program and rules out sudo and sanitizers, so it is on only for a lane that
    /// names one of its counters.
    pub fn if_wanted(context: &CellContext) -> Step<Option<Self>> {
        let (lane, variant) = (&context.plan.lane, context.variant);
        let names_any = |group: Group| group.iter().any(|(name, _)| context.plan.rules.names(name));
        let is_named = !lane.filters.is_empty() || names_any(FILE_CALLS) || names_any(OTHER_CALLS);
        if !variant.observe.unwrap_or(is_named) {
            return Ok(None);
        }
        let filters = path_filters(context)?;
        let files = variant.observe == Some(true) || !filters.is_empty() || names_any(FILE_CALLS);
        let options = TraceOptions { filters, files, is_service: variant.measures_its_service() };
        Ok(Some(Self { options, observed: Observed::default() }))
    }

    /// A measured service is traced instead of the subject. A server may go on working
    /// after it has replied, so each edge waits until it is idle.
    fn mark_edge(&self, supervisors: &mut Supervisors, opens: bool) -> Step<Observed> {
        match supervisors.service.as_mut().filter(|_| self.options.is_service) {
            Some(service) => service.mark_edge(opens, true),
            None => supervisors.subject.mark_edge(opens, false),
        }
    }
}

impl Instrument for Calls {
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()> {
        if (part == Part::Service) == self.options.is_service {
            launch.tracing = Some(self.options.clone());
        }
        Ok(())
    }

    fn begin(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        self.mark_edge(supervisors, true).map(drop)
    }

    fn end(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        self.observed = self.mark_edge(supervisors, false)?;
        Ok(())
    }

    fn read(&mut self, _replied: &mut Counts) -> Step<Readings> {
        let Observed { counts, absent, caveats } = std::mem::take(&mut self.observed);
        let declare = |name: &str| match self.options.filters.iter().any(|it| it.counter == name) {
            true => Declaration::counter(LabelKind::Path),
            false => declaration_of_counter(name),
        };
        Ok(Readings { absent, caveats, ..Readings::new(Source::Observed, counts, declare) })
    }
}

fn path_filters(context: &CellContext) -> Step<Vec<PathFilter>> {
    let mut filters = Vec::new();
    for (name, filter) in &context.plan.lane.filters {
        let CounterFilter::Files { calls, under } = filter else { continue };
        let under = context.path(under)?;
        let must_exist = under.as_deref().map(without_parent_steps).is_some_and(|path| {
            path.starts_with(&context.plan.root) && !path.starts_with(&context.case.scratch)
        });
        filters.push(PathFilter { counter: name.clone(), calls: calls.clone(), under, must_exist });
    }
    Ok(filters)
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
