//! System calls and database traffic, counted from outside by the tracer in a supervisor.

mod statements;

use std::time::Duration;

use evidence_harness::Counts;
use evidence_model::Source;
use evidence_model::lane::CounterFilter;
use evidence_model::metric::catalogue::{
    FILE_CALLS, Group, OTHER_CALLS, SQL, declaration_of_counter,
};
use evidence_model::metric::{Declaration, LabelKind};
use evidence_observe::{Observed, PathFilter, TraceOptions};
use evidence_process::{Fault, Role, Step};

use super::counters_file::CountersFile;
use super::hooks::HOOKS_FOLDER;
use super::interface::{Instrument, Part, Readings, Supervisors};
use super::sites::SiteHooks;
use super::sqlite::{Events, Logged, SqliteHooks};
use crate::context::CellContext;
use crate::filter_paths::{FilterPath, RealPaths};
use crate::launch::{Launch, Pass};

/// The longest wait for a service to become idle. It leaves a JIT compiler time to finish on a
/// loaded machine.
const REST_LIMIT: Duration = Duration::from_secs(20);

pub(super) struct Calls {
    options: TraceOptions,
    observed: Observed,
    rest_limit: Duration,
    /// The path of each filter that has one, by the filter's name.
    paths: Vec<(String, FilterPath)>,
    real_paths: RealPaths,
    /// Whether a rule asks about SQL, and not only `observe = true`.
    wants_sql: bool,
    sqlite_hooks: Option<SqliteHooks>,
    sqlite_events: Option<Events>,
    in_sqlite: Logged,
    site_hooks: Option<SiteHooks>,
}

impl Calls {
    /// Tracing slows a program and rules out sudo and sanitizers, so it is on only for a lane that
    /// names one of its counters.
    pub fn if_wanted(context: &CellContext, pass: Pass) -> Step<Option<Self>> {
        let (lane, variant) = (&context.plan.lane, context.variant);
        let names_any = |group: Group| group.iter().any(|(name, _)| context.plan.rules.names(name));
        let wants_sql = pass == Pass::Sites
            || names_any(SQL)
            || lane.filters.values().any(CounterFilter::picks_statements);
        let is_named = wants_sql
            || !lane.filters.is_empty()
            || names_any(FILE_CALLS)
            || names_any(OTHER_CALLS);
        if !variant.observe.unwrap_or(is_named) || context.watch.is_some() {
            return Ok(None);
        }
        let filters = path_filters(context)?;
        let files = variant.observe == Some(true) || !filters.is_empty() || names_any(FILE_CALLS);
        let data_folders = [&context.plan.root, &context.case.scratch];
        let site_hooks = (pass == Pass::Sites).then(|| SiteHooks::new(context)).transpose()?;
        let wants_sqlite = wants_sql || variant.observe == Some(true);
        let options = TraceOptions {
            filters,
            files,
            is_service: variant.measures_its_service(),
            data_folders: data_folders.iter().filter_map(|it| it.canonicalize().ok()).collect(),
            counters_file: Some(CountersFile::of(context).path),
            hooks_folder: Some(context.private_folder.join(HOOKS_FOLDER)),
            sites_file: site_hooks.as_ref().map(|hooks| hooks.table.clone()),
            watch: None,
        };
        let paths = lane.filters.iter().filter_map(|(name, filter)| match filter {
            CounterFilter::Files { under: Some(under), .. } => {
                Some((name.clone(), FilterPath::of(under, &context.case.params)))
            }
            _ => None,
        });
        Ok(Some(Self {
            options,
            observed: Observed::default(),
            rest_limit: variant.timeout.min(REST_LIMIT),
            paths: paths.collect(),
            real_paths: context.plan.real_paths.clone(),
            wants_sql,
            sqlite_hooks: wants_sqlite.then(|| SqliteHooks::new(context)).transpose()?,
            sqlite_events: None,
            in_sqlite: Logged::default(),
            site_hooks,
        }))
    }

    /// Whether the subject gets the SQLite hooks from here.
    pub fn hooks_the_subject(&self) -> bool {
        self.sqlite_hooks.is_some() && !self.options.is_service
    }

    fn take_sqlite_events(&mut self) -> Step<Logged> {
        Ok(self.sqlite_events.as_mut().map(Events::take).transpose()?.unwrap_or_default())
    }

    /// A measured service is traced instead of the subject. A server may go on working
    /// after it has replied, so each edge waits until it is idle.
    fn mark_edge(&self, supervisors: &mut Supervisors, opens: bool) -> Step<Observed> {
        let Some(service) = supervisors.service.as_mut().filter(|_| self.options.is_service) else {
            return supervisors.subject.mark_edge(opens);
        };
        service.mark_edge_at_rest(opens, self.rest_limit)?.ok_or_else(|| {
            Fault::Failed(format!(
                "the service did not come to rest within {:?} {} the request, so its counts would be \
                 arbitrary; turn off its background work, or set `measured = false` in `service` if \
                 it is not the code under test",
                self.rest_limit,
                if opens { "before" } else { "after" }
            ))
        })
    }
}

impl Instrument for Calls {
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()> {
        if (part == Part::Service) == self.options.is_service {
            launch.tracing = Some(self.options.clone());
            // Only a command's start lies inside the region.
            let in_node = self.wants_sql || launch.job.role != Role::Command;
            self.sqlite_events = self
                .sqlite_hooks
                .as_ref()
                .map(|it| it.log_all(&mut launch.job, in_node))
                .transpose()?;
            self.site_hooks.iter().try_for_each(|hooks| hooks.add_to(&mut launch.job))?;
        }
        Ok(())
    }

    fn begin(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        self.mark_edge(supervisors, true)?;
        self.take_sqlite_events().map(drop)
    }

    fn end(&mut self, supervisors: &mut Supervisors) -> Step<()> {
        self.observed = self.mark_edge(supervisors, false)?;
        self.in_sqlite = self.take_sqlite_events()?;
        Ok(())
    }

    fn read(&mut self, _replied: &mut Counts) -> Step<Readings> {
        let in_sqlite = std::mem::take(&mut self.in_sqlite);
        let some_statements =
            statements::add_up(&mut self.observed, self.sqlite_events.as_ref(), in_sqlite);
        let Observed { counts, absent, with_real_path, by_site, .. } =
            std::mem::take(&mut self.observed);
        for (_, path) in self.paths.iter().filter(|(name, _)| with_real_path.contains(name)) {
            self.real_paths.add(path.clone());
        }
        let declare = |name: &str| match self.options.filters.iter().any(|it| it.counter == name) {
            true => Declaration::counter(LabelKind::Path),
            false => declaration_of_counter(name),
        };
        Ok(Readings {
            absent,
            by_site,
            some_statements,
            ..Readings::new(Source::Observed, counts, declare)
        })
    }
}

fn path_filters(context: &CellContext) -> Step<Vec<PathFilter>> {
    let mut filters = Vec::new();
    for (name, filter) in &context.plan.lane.filters {
        let CounterFilter::Files { calls, under } = filter else { continue };
        let under = context.path(under)?;
        filters.push(PathFilter { counter: name.clone(), calls: calls.clone(), under });
    }
    Ok(filters)
}
