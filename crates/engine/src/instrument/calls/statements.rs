//! Adding up the statements from connections and from SQLite, and deciding whether that is all.

use evidence_harness::sql::{FULL_SCAN_STEPS, STATEMENTS};
use evidence_harness::{Count, Counts};
use evidence_observe::{Gap, Observed};

use crate::instrument::sqlite::{Events, Logged};
use crate::sql_text;

const NO_SCANS: &str =
    "it needs a program that links libsqlite3 dynamically, or `watch` in a Rust worker";

/// Puts the sum in `observed`, or marks it absent. Returns the statements that were seen, unless
/// even those that the program reports itself could not make the count complete.
pub(super) fn add_up(
    observed: &mut Observed,
    events: Option<&Events>,
    in_sqlite: Logged,
) -> Option<Count> {
    let was_readable = observed.counts.contains_key(STATEMENTS);
    for counts in observed.by_site.values_mut().chain([&mut observed.counts]) {
        counts.get_mut(STATEMENTS).into_iter().for_each(|count| *count = split_queries(count));
    }
    merge(&mut observed.counts, in_sqlite.counts);
    for (site, counts) in in_sqlite.by_site {
        merge(observed.by_site.entry(site).or_default(), counts);
    }
    let seen = observed.counts.remove(STATEMENTS).unwrap_or_default();
    let scans = observed.counts.remove(FULL_SCAN_STEPS).unwrap_or_default();

    let sees_sqlite = events.is_some_and(|it| !it.covered.is_empty());
    let mut users = observed.sqlite_users.iter();
    let unseen = events.and_then(|events| users.find(|(pid, _)| !events.covered.contains(pid)));
    let unseen = unseen.map(|(_, program)| {
        format!(
            "`{program}` opened a SQLite database with its own copy of SQLite, whose statements \
             cannot be seen; link libsqlite3 dynamically, report them from a worker, or for Node's \
             drivers name `sql.statements` in a gate"
        )
    });
    if sees_sqlite && unseen.is_none() && events.is_some_and(|it| !it.misses_scans) {
        observed.counts.insert(FULL_SCAN_STEPS.into(), scans);
    } else if events.is_some() {
        observed.absent.insert(FULL_SCAN_STEPS.into(), NO_SCANS.into());
    }

    let gap = observed.gaps.get(STATEMENTS).copied();
    if let Some(reason) = unseen.filter(|_| gap != Some(Gap::Encrypted)) {
        observed.absent.insert(STATEMENTS.into(), reason);
    } else if was_readable || (sees_sqlite && gap == Some(Gap::NoTraffic)) {
        observed.absent.remove(STATEMENTS);
        observed.counts.insert(STATEMENTS.into(), seen.clone());
    }
    // What a program reports beside an encrypted connection is taken to be that connection's
    // statements, unless it may well be SQLite's.
    let uses_sqlite = sees_sqlite || !observed.sqlite_users.is_empty();
    Some(seen).filter(|_| !(uses_sqlite && gap == Some(Gap::Encrypted)))
}

/// One query that is sent to a server may hold several statements.
fn split_queries(queries: &Count) -> Count {
    let mut statements = Count::default();
    for (text, amount) in &queries.labels {
        sql_text::split(text).into_iter().for_each(|part| statements.add(Some(part), *amount));
    }
    statements
}

fn merge(into: &mut Counts, more: Counts) {
    for (name, count) in more {
        let sum = into.entry(name).or_default();
        count.labels.iter().for_each(|(label, amount)| sum.add(Some(label), *amount));
    }
}
