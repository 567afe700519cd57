//! Accumulates the counts of the open region.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use evidence_harness::Counts;
use evidence_harness::spec::Call;
use evidence_model::metric::catalogue::{BYTES_READ, BYTES_WRITTEN, LIST, OPEN, SPAWN, STAT, SYNC};

use super::paths::PathResolver;
use super::tracee::Tracee;
use crate::{Observed, PathFilter, TraceOptions};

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
    /// The program name of each process that was started in the region.
    spawned: Vec<String>,
    /// Each process's index in `spawned`, so that its name can be updated when it calls exec.
    spawn_of: HashMap<Tracee, usize>,
    /// The first data file that was mapped into memory, in the region or before it.
    mapped: Option<PathBuf>,
}

impl Tally {
    pub fn is_open(&self) -> bool {
        self.counts.is_some()
    }

    pub fn begin(&mut self, options: &TraceOptions) {
        self.counts = Some(options.counters().map(|name| (name, Default::default())).collect());
        self.filters = options.filters.iter().map(|filter| (filter.clone(), None)).collect();
        self.refresh_paths();
    }

    /// Resolves paths afresh, because a rename or a removal may have changed what they refer to.
    pub fn refresh_paths(&mut self) {
        self.resolver.clear_cache();
        for (filter, real) in &mut self.filters {
            *real = filter.under.as_ref().map(|folder| self.resolver.resolve(folder));
        }
    }

    pub fn add(&mut self, counter: &str, label: &str, amount: u64) {
        add(&mut self.counts, counter, label, amount);
    }

    /// Counts one call on `paths`, which are absolute but otherwise as the program wrote them. A
    /// rename has two.
    pub fn call(&mut self, call: Call, paths: &[PathBuf], bytes: u64) {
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
        for (filter, real) in
            self.filters.iter().filter(|(it, _)| it.calls.is_empty() || it.calls.contains(&call))
        {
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
                add(&mut self.counts, &filter.counter, &label, 1);
            }
        }
    }

    pub fn spawn(&mut self, child: Tracee) {
        if self.is_open() {
            self.spawn_of.insert(child, self.spawned.len());
            self.spawned.push(child.program());
        }
    }

    pub fn exec(&mut self, process: Tracee) {
        if let Some(&spawn) = self.spawn_of.get(&process) {
            self.spawned[spawn] = process.program();
        }
    }

    /// Notes an `mmap` of a file. Access to it makes no system calls, so the byte counters get a
    /// caveat. Libraries and locales are left out, because every program maps them.
    pub fn note_mapped(&mut self, file: PathBuf) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_code =
            name.contains(".so") || name.ends_with(".node") || file.starts_with("/usr/lib");
        if !is_code {
            self.mapped.get_or_insert(file);
        }
    }

    pub fn end(&mut self) -> Observed {
        std::mem::take(&mut self.spawned).iter().for_each(|program| self.add(SPAWN, program, 1));
        self.spawn_of.clear();
        let caveats = self.mapped.iter().flat_map(|file| {
            let caveat = format!(
                "covers read and write calls only, and {} was mapped into memory",
                file.display()
            );
            [BYTES_READ, BYTES_WRITTEN].map(|counter| (counter.into(), caveat.clone()))
        });
        let mut observed = Observed {
            counts: self.counts.take().unwrap_or_default(),
            caveats: caveats.collect(),
            ..Observed::default()
        };
        self.filters.iter().for_each(|(filter, _)| flag_missing_path(filter, &mut observed));
        observed
    }
}

/// Flags a count of zero under a path that does not exist. Otherwise a filter on a misspelt or
/// renamed path would report zero for ever, unnoticed.
fn flag_missing_path(filter: &PathFilter, observed: &mut Observed) {
    let is_zero = observed.counts.get(&filter.counter).is_some_and(|count| count.total == 0);
    let Some(path) = filter.under.as_ref().filter(|path| is_zero && !path.exists()) else { return };
    let (counter, path) = (filter.counter.clone(), path.display());
    if filter.must_exist {
        observed.counts.remove(&counter);
        let advice = "correct `under`, or create it in `setup`";
        observed.absent.insert(counter, format!("{path} does not exist; {advice}"));
    } else {
        observed.caveats.insert(counter, format!("counts under {path}, which does not exist"));
    }
}

fn add(counts: &mut Option<Counts>, counter: &str, label: &str, amount: u64) {
    if let Some(count) = counts.as_mut().map(|counts| counts.entry(counter.into()).or_default()) {
        let has_room = count.labels.len() < MAX_LABELS || count.labels.contains_key(label);
        count.add(Some(if has_room { label } else { "(others)" }), amount);
    }
}
