//! Accumulates the counts of the open region.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};

use evidence_harness::Counts;
use evidence_harness::spec::Call;
use evidence_model::metric::catalogue::{BYTES_READ, BYTES_WRITTEN, LIST, OPEN, SPAWN, STAT, SYNC};

use super::mappings::Mappings;
use super::paths::PathResolver;
use super::tracee::Tracee;
use crate::{Observed, PathFilter, TraceOptions, sites};

/// The families of system calls that have a counter of their own, each with its name.
const FAMILIES: [(Call, &str); 4] =
    [(Call::Open, OPEN), (Call::Stat, STAT), (Call::List, LIST), (Call::Sync, SYNC)];

/// Once a counter has this many labels, new ones are counted as `(others)`, so that memory stays
/// bounded.
const MAX_LABELS: usize = 200_000;

#[derive(Default)]
pub(super) struct Tally {
    resolver: PathResolver,
    /// None between regions.
    counts: Option<Counts>,
    /// Each filter with the canonical form of its `under` path.
    filters: Vec<(PathFilter, Option<PathBuf>)>,
    /// The program name of each process that was started in the region, and the line that did so.
    spawned: Vec<(String, Option<String>)>,
    /// Each process's index in `spawned`, so that its name can be updated when it calls exec.
    spawn_of: HashMap<Tracee, usize>,
    /// The filters whose `under` has existed or has been tried, in a region or outside one.
    with_real_path: BTreeSet<String>,
    counters_file: Option<PathBuf>,
    hooks_folder: Option<PathBuf>,
    sites: Option<File>,
    /// The thread whose call is being handled.
    pub caller: Option<Tracee>,
    by_site: BTreeMap<String, Counts>,
}

impl Tally {
    pub fn new(options: &TraceOptions) -> Self {
        let filters = options.filters.iter().map(|filter| (filter.clone(), None)).collect();
        let (counters_file, hooks_folder) =
            (options.counters_file.clone(), options.hooks_folder.clone());
        let sites = options.sites_file.as_ref().and_then(|path| File::open(path).ok());
        let mut tally = Self { filters, counters_file, hooks_folder, sites, ..Self::default() };
        tally.refresh_paths();
        tally
    }

    pub fn is_open(&self) -> bool {
        self.counts.is_some()
    }

    /// Whether calls on paths matter now. Between regions they can only show that a path is real.
    pub fn wants_paths(&self) -> bool {
        let is_in_doubt =
            |it: &PathFilter| it.under.is_some() && !self.with_real_path.contains(&it.counter);
        self.is_open() || self.filters.iter().any(|(filter, _)| is_in_doubt(filter))
    }

    /// Whether a filter now counts this call on a pipe, a terminal or a socket.
    pub fn wants_streams(&self, call: Call) -> bool {
        self.is_open() && self.filters.iter().any(|(it, _)| it.under.is_none() && it.counts(call))
    }

    pub fn begin(&mut self, options: &TraceOptions) {
        self.counts = Some(options.counters().map(|name| (name, Default::default())).collect());
        self.refresh_paths();
    }

    /// Resolves paths afresh, because a rename or a removal may have changed what they refer to.
    pub fn refresh_paths(&mut self) {
        self.resolver.clear_cache();
        for (filter, real) in &mut self.filters {
            *real = filter.under.as_ref().map(|folder| self.resolver.resolve(folder));
            if real.as_deref().is_some_and(Path::exists) {
                self.with_real_path.insert(filter.counter.clone());
            }
        }
    }

    pub fn add(&mut self, counter: &str, label: &str, amount: u64) {
        let Some(counts) = &mut self.counts else { return };
        add(counts, counter, label, amount);
        if let Some(site) = self.site() {
            add(self.by_site.entry(site).or_default(), counter, label, amount);
        }
    }

    /// A thread of a pool works for whichever line its process ran last.
    fn site(&self) -> Option<String> {
        let (table, caller) = self.sites.as_ref().zip(self.caller)?;
        let of_thread = sites::site_of(table, caller.0.as_raw() as u64);
        of_thread.or_else(|| sites::site_of(table, caller.process()?.into()))
    }

    /// Counts one call on `paths`, which are absolute but otherwise as the program wrote them. A
    /// rename has two.
    pub fn call(&mut self, call: Call, paths: &[PathBuf], bytes: u64) {
        if self
            .hooks_folder
            .as_ref()
            .zip(paths.first())
            .is_some_and(|(ours, it)| it.starts_with(ours))
        {
            return;
        }
        let entries: Vec<PathBuf> =
            paths.iter().map(|path| self.resolver.resolve_parent(path)).collect();
        let label = entries.first().map_or("(no path)".into(), |path| path.to_string_lossy());
        match (call, FAMILIES.iter().find(|(family, _)| *family == call)) {
            (Call::Read, _) => self.add(BYTES_READ, &label, bytes),
            (Call::Write, _) => self.add(BYTES_WRITTEN, &label, bytes),
            (_, Some((_, counter))) => self.add(counter, &label, 1),
            (_, None) => {}
        }
        let follows_links = matches!(call, Call::Open | Call::Stat);
        let leads_into = |entry: &PathBuf, folder: &Path| {
            entry.starts_with(folder)
                || (follows_links
                    && entry.is_symlink()
                    && entry.canonicalize().is_ok_and(|it| it.starts_with(folder)))
        };
        let is_report = matches!(call, Call::Read | Call::Write)
            && entries.first() == self.counters_file.as_ref();
        let mut matched = Vec::new();
        for (filter, real) in self.filters.iter().filter(|_| !is_report) {
            let is_known = self.with_real_path.contains(&filter.counter);
            if is_known && !filter.counts(call) {
                continue;
            }
            let is_spelt_under = |folder: &PathBuf| {
                paths.iter().any(|path| {
                    path.strip_prefix(folder)
                        .is_ok_and(|rest| !rest.iter().any(|part| part == ".."))
                })
            };
            let is_under = real
                .as_ref()
                .is_none_or(|folder| entries.iter().any(|entry| leads_into(entry, folder)));
            if is_under || filter.under.as_ref().is_some_and(is_spelt_under) {
                self.with_real_path.extend((!is_known).then(|| filter.counter.clone()));
                matched.extend(filter.counts(call).then(|| filter.counter.clone()));
            }
        }
        matched.iter().for_each(|counter| self.add(counter, &label, 1));
    }

    /// Counts a read or write on something other than a file, which only a filter without `under`
    /// covers.
    pub fn stream_call(&mut self, call: Call, label: &str) {
        let matching = self.filters.iter().filter(|(it, _)| it.under.is_none() && it.counts(call));
        let matched: Vec<String> = matching.map(|(filter, _)| filter.counter.clone()).collect();
        matched.iter().for_each(|counter| self.add(counter, label, 1));
    }

    pub fn spawn(&mut self, child: Tracee) {
        if self.is_open() {
            self.spawn_of.insert(child, self.spawned.len());
            self.spawned.push((child.program(), self.site()));
        }
    }

    pub fn exec(&mut self, process: Tracee) {
        if let Some(&spawn) = self.spawn_of.get(&process) {
            self.spawned[spawn].0 = process.program();
        }
    }

    pub fn end(&mut self, mappings: &Mappings) -> Observed {
        self.caller = None;
        for (program, site) in std::mem::take(&mut self.spawned) {
            self.add(SPAWN, &program, 1);
            site.into_iter()
                .for_each(|site| add(self.by_site.entry(site).or_default(), SPAWN, &program, 1));
        }
        self.spawn_of.clear();
        self.refresh_paths();
        let mut observed = Observed {
            counts: self.counts.take().unwrap_or_default(),
            with_real_path: self.with_real_path.clone(),
            by_site: std::mem::take(&mut self.by_site),
            ..Observed::default()
        };
        for (call, bytes) in [(Call::Read, BYTES_READ), (Call::Write, BYTES_WRITTEN)] {
            let filters = self.filters.iter().filter(|(filter, _)| filter.counts(call));
            let filters = filters.map(|(filter, real)| (&*filter.counter, real.as_deref()));
            for (counter, under) in filters.chain([(bytes, None)]) {
                if let Some(file) = mappings.hiding(call, under) {
                    observed.counts.remove(counter);
                    observed.absent.insert(counter.into(), hidden_by_mapping(file));
                }
            }
        }
        observed
    }
}

fn hidden_by_mapping(file: &Path) -> String {
    format!(
        "{} was mapped into memory, where reads and writes cannot be counted; let the program report \
         this counter, or gate a filter whose `calls` or `under` leave the mapping out",
        file.display()
    )
}

fn add(counts: &mut Counts, counter: &str, label: &str, amount: u64) {
    let count = counts.entry(counter.into()).or_default();
    let has_room = count.labels.len() < MAX_LABELS || count.labels.contains_key(label);
    count.add(Some(if has_room { label } else { "(others)" }), amount);
}
