//! The counters that `evidence` knows by name, grouped by what measures them.

use evidence_harness::sql::{FULL_SCAN_STEPS, STATEMENTS, TRANSACTIONS};

use super::declaration::{Declaration, LabelKind, Tracking, Unit};
use super::figure::Figure;
use crate::words::nearest;

pub const OPEN: &str = "fs.open";
pub const STAT: &str = "fs.stat";
pub const LIST: &str = "fs.list";
pub const SYNC: &str = "fs.sync";
pub const BYTES_READ: &str = "fs.bytes_read";
pub const BYTES_WRITTEN: &str = "fs.bytes_written";
pub const SPAWN: &str = "proc.spawn";
pub const CONNECT: &str = "net.connect";
pub const ROUND_TRIPS: &str = "net.round_trips";
pub const MOST_REPEATED: &str = "sql.most_repeated";
pub const REDIS_COMMANDS: &str = "redis.commands";
pub const HTTP_REQUESTS: &str = "http.requests";
pub const INSTRUCTIONS: &str = "cpu.instructions";

pub type Group = &'static [(&'static str, Declaration)];

const STATEMENT: Declaration = Declaration::counter(LabelKind::Statement);
const ALLOCATION: Declaration =
    Declaration { tracking: Tracking::WhenNamed, ..Declaration::counter(LabelKind::None) };

const fn observed(unit: Unit, labels: LabelKind) -> Declaration {
    Declaration { unit, tracking: Tracking::WhenReportedOrNamed, ..Declaration::counter(labels) }
}

/// System calls on files.
pub const FILE_CALLS: Group = &[
    (OPEN, observed(Unit::Count, LabelKind::Path)),
    (STAT, observed(Unit::Count, LabelKind::Path)),
    (LIST, observed(Unit::Count, LabelKind::Path)),
    (SYNC, observed(Unit::Count, LabelKind::Path)),
    (BYTES_READ, observed(Unit::Bytes, LabelKind::Path)),
    (BYTES_WRITTEN, observed(Unit::Bytes, LabelKind::Path)),
];

/// The other system calls, and what the decoders read from connections.
pub const OTHER_CALLS: Group = &[
    (SPAWN, observed(Unit::Count, LabelKind::Program)),
    (CONNECT, observed(Unit::Count, LabelKind::Address)),
    (ROUND_TRIPS, observed(Unit::Count, LabelKind::Address)),
    (REDIS_COMMANDS, observed(Unit::Count, LabelKind::Request)),
    (HTTP_REQUESTS, observed(Unit::Count, LabelKind::Request)),
];

/// What is known of SQL statements, from connections, from SQLite and from workers.
pub const SQL: Group = &[
    (STATEMENTS, STATEMENT),
    (TRANSACTIONS, STATEMENT),
    (MOST_REPEATED, Declaration { tracking: Tracking::WhenNamed, ..STATEMENT }),
    (FULL_SCAN_STEPS, observed(Unit::Count, LabelKind::Statement)),
];

/// The counters that 0.1.0 did not have, or could not see in every program.
pub const WIDENED_SINCE_VERSION_1: [&str; 6] =
    [STATEMENTS, TRANSACTIONS, MOST_REPEATED, FULL_SCAN_STEPS, REDIS_COMMANDS, HTTP_REQUESTS];

/// What only the worker libraries can see.
const FROM_WORKERS: Group = &[
    ("alloc.count", ALLOCATION),
    ("alloc.bytes", Declaration { unit: Unit::Bytes, ..ALLOCATION }),
];

const FROM_VALGRIND: Group = &[(INSTRUCTIONS, Declaration::INSTRUCTIONS)];

/// A program's own counter in one of these namespaces is declared like the built-in ones there.
const NAMESPACES: Group = &[("sql", STATEMENT), ("alloc", ALLOCATION)];

/// This namespace holds only figures, so a counter cannot have a name in it.
const TIME_NAMESPACE: &str = "time";

fn counters() -> impl Iterator<Item = &'static (&'static str, Declaration)> {
    [FILE_CALLS, OTHER_CALLS, SQL, FROM_WORKERS, FROM_VALGRIND].into_iter().flatten()
}

/// Every built-in figure and counter.
pub fn names() -> impl Iterator<Item = &'static str> {
    Figure::ALL.into_iter().map(Figure::name).chain(counters().map(|(name, _)| *name))
}

pub fn is_built_in(name: &str) -> bool {
    names().any(|known| known == name)
}

/// Whether a gate on this metric needs instructions to be counted.
pub fn needs_instructions(name: &str) -> bool {
    name == INSTRUCTIONS || name == Figure::InstructionRatio.name()
}

/// The declaration of a counter that a program reports under `name`.
pub fn declaration_of_counter(name: &str) -> Declaration {
    let built_in = counters().find(|(known, _)| *known == name);
    let inherited = || NAMESPACES.iter().find(|(known, _)| Some(*known) == namespace(name));
    built_in.or_else(inherited).map_or(Declaration::counter(LabelKind::Text), |found| found.1)
}

/// Refuses a name that no metric can have, such as `time.p99`. Any other name may be a counter
/// that the program reports, which is known only once it has run.
pub fn check_name(name: &str) -> Result<(), String> {
    if Figure::named(name).is_some()
        || !(name.is_empty() || namespace(name) == Some(TIME_NAMESPACE))
    {
        return Ok(());
    }
    let figures = Figure::ALL.map(Figure::name);
    let guess = nearest(name, figures).map(|near| format!(" did you mean `{near}`?"));
    Err(format!(
        "there is no figure `{name}`;{} The figures are {}",
        guess.unwrap_or_default(),
        figures.join(", ")
    ))
}

fn namespace(name: &str) -> Option<&str> {
    name.split_once('.').map(|(namespace, _)| namespace)
}
