//! The log to which the SQLite hooks of all measured processes append.
//!
//! An event is `KIND PID AMOUNT SITE`, a NUL, a statement's text and another NUL. The site is the
//! line of source, and is empty unless lines were asked for.
//!
//! | Kind | Meaning |
//! | --- | --- |
//! | `O` | The preloaded library saw a connection opened |
//! | `P` | The Python or Node hook sees this process's connections, but cannot see scans |
//! | `S` | A statement began |
//! | `F` | A statement stepped over `AMOUNT` rows in full scans |

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use evidence_harness::Counts;
use evidence_harness::sql::{FULL_SCAN_STEPS, STATEMENTS};
use evidence_model::OTHER_LABELS;
use itertools::Itertools;

/// Further statements are added up as `(others)`, so that memory stays bounded.
const MOST_LABELS: usize = 200_000;
/// We append this at each edge. If the disk had no room for the events, it has none for this.
const EDGE: &[u8] = b"E 0 0 \0\0";

pub(in crate::instrument) struct Events {
    pub path: PathBuf,
    /// The processes whose statements a hook sees.
    pub covered: BTreeSet<u32>,
    /// Whether any hook that cannot see scans is in use.
    pub misses_scans: bool,
}

/// The statements and scans between two edges.
#[derive(Default)]
pub(in crate::instrument) struct Logged {
    pub counts: Counts,
    pub by_site: BTreeMap<String, Counts>,
}

impl Events {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        File::create(&path)?;
        Ok(Self { path, covered: BTreeSet::new(), misses_scans: false })
    }

    /// Reads and empties the log.
    pub fn take(&mut self) -> io::Result<Logged> {
        File::options().append(true).open(&self.path)?.write_all(EDGE)?;
        let logged = self.read(BufReader::with_capacity(1 << 16, File::open(&self.path)?));
        File::create(&self.path).and(logged)
    }

    fn read(&mut self, log: impl BufRead) -> io::Result<Logged> {
        let mut logged = Logged::default();
        let damaged = || {
            io::Error::other("the log of SQLite's statements was cut short; make room in $TMPDIR")
        };
        for (head, text) in log.split(0).tuples() {
            let (head, text) = (head?, text?);
            let head = String::from_utf8_lossy(&head);
            let (kind, pid, amount, site) =
                head.splitn(4, ' ').collect_tuple().ok_or_else(damaged)?;
            let (pid, amount) = pid.parse().ok().zip(amount.parse().ok()).ok_or_else(damaged)?;
            let counter = match kind {
                "E" => return Ok(logged),
                "S" => Some(STATEMENTS),
                "F" => Some(FULL_SCAN_STEPS),
                _ => None,
            };
            self.covered.insert(pid);
            self.misses_scans |= kind == "P";
            let Some(counter) = counter else { continue };
            let text = String::from_utf8_lossy(&text);
            add(&mut logged.counts, counter, &text, amount);
            if !site.is_empty() {
                add(logged.by_site.entry(site.into()).or_default(), counter, &text, amount);
            }
        }
        Err(damaged())
    }
}

fn add(counts: &mut Counts, counter: &str, text: &str, amount: u64) {
    let count = counts.entry(counter.into()).or_default();
    let has_room = count.labels.len() < MOST_LABELS || count.labels.contains_key(text);
    count.add(Some(if has_room { text } else { OTHER_LABELS }), amount);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_was_cut_short_is_an_error_and_not_a_lower_count() {
        let folder = tempfile::tempdir().unwrap();
        let mut events = Events::create(folder.path().join("log")).unwrap();
        let whole = b"O 7 0 \0\0S 7 1 my app.py:3\0SELECT 1\0";
        std::fs::write(&events.path, whole).unwrap();
        let logged = events.take().unwrap();
        assert_eq!(logged.by_site["my app.py:3"], logged.counts);
        assert_eq!((logged.counts[STATEMENTS].total, events.covered.len()), (1, 1));
        std::fs::write(&events.path, &whole[..whole.len() - 3]).unwrap();
        assert!(events.take().is_err());
    }
}
