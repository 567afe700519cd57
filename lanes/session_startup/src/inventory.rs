//! The records on disk, in either layout.

use std::collections::BTreeMap;
use std::io::{self, Result};

use jiff::Timestamp;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Record;
use crate::ports::Ports;

const MAIN: &str = "inventory.json";
/// A line for each change: a path with its completed record, or with null once it is dropped.
const ARCHIVE: &str = "completed.jsonl";
const DRAFT: &str = "draft.tmp";

/// By real path.
pub type Records = BTreeMap<String, Record>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Every record is in one file.
    Single,
    /// Completed records are appended to a second file, which ordinary start-up never reads.
    /// A record in the main file overrides one there.
    Split,
}

/// How we begin a record that is completed. Such a record is carried over as text, unparsed.
const COMPLETED_STARTS: [&str; 2] = [
    r#"{"state":"completed","outcome":"compressed","error":null,"fingerprint":{"#,
    r#"{"state":"completed","outcome":"not_beneficial","error":null,"fingerprint":{"#,
];

#[derive(Default)]
struct Main {
    maintained_at: serde_json::Value,
    sessions: Records,
    unparsed: BTreeMap<String, Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
struct MainFile<Sessions> {
    /// Any value is accepted, since a bad one only means that maintenance is due.
    #[serde(default)]
    maintained_at: serde_json::Value,
    sessions: Sessions,
}

impl Main {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let MainFile { maintained_at, sessions } =
            serde_json::from_str(str::from_utf8(bytes).ok()?).ok()?;
        let mut unparsed: BTreeMap<String, Box<RawValue>> = sessions;
        let is_completed =
            |text: &RawValue| COMPLETED_STARTS.iter().any(|start| text.get().starts_with(start));
        let others = unparsed.iter().filter(|(_, text)| !is_completed(text));
        let sessions: Records = others
            .map(|(path, text)| Some((path.clone(), parse_record(text)?)))
            .collect::<Option<_>>()?;
        sessions.keys().for_each(|path| drop(unparsed.remove(path)));
        Some(Self { maintained_at, sessions, unparsed })
    }
}

fn parse_record(text: &RawValue) -> Option<Record> {
    serde_json::from_str(text.get()).ok()
}

/// Both kinds of record as one JSON object.
struct AllSessions<'a>(&'a Main);

impl Serialize for AllSessions<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        let mut all = to.serialize_map(None)?;
        self.0.unparsed.iter().try_for_each(|(path, text)| all.serialize_entry(path, text))?;
        self.0.sessions.iter().try_for_each(|(path, record)| all.serialize_entry(path, record))?;
        all.end()
    }
}

/// Use it only while holding the state folder's lock.
pub struct Inventory<'a> {
    ports: &'a Ports,
    layout: Layout,
    main: Main,
    dropped: Vec<String>,
    /// The archive's records are among the main ones, so the next save writes it afresh.
    is_whole: bool,
    is_changed: bool,
    last_size: usize,
}

impl<'a> Inventory<'a> {
    /// A missing or corrupt file gives an empty inventory that has never been maintained.
    pub fn load(ports: &'a Ports, layout: Layout) -> Result<Self> {
        let bytes = ports.state.read(MAIN)?.unwrap_or_default();
        let main =
            ports.recorder.stage("serialisation", || Main::parse(&bytes)).unwrap_or_default();
        Ok(Self {
            ports,
            layout,
            main,
            dropped: Vec::new(),
            is_whole: false,
            is_changed: false,
            last_size: bytes.len(),
        })
    }

    /// Brings in the completed records too.
    pub fn load_whole(&mut self) -> Result<()> {
        let unparsed = std::mem::take(&mut self.main.unparsed).into_iter();
        let parsed = unparsed.filter_map(|(path, text)| Some((path, parse_record(&text)?)));
        self.ports.recorder.stage("serialisation", || self.main.sessions.extend(parsed));
        if self.layout == Layout::Split && !self.is_whole {
            let mut all = self.read_archive()?;
            self.dropped.iter().for_each(|path| drop(all.remove(path)));
            all.append(&mut self.main.sessions);
            (self.main.sessions, self.is_whole) = (all, true);
        }
        Ok(())
    }

    /// The completed record that a marker in the split layout hides.
    pub(crate) fn archived(&self, path: &str) -> Result<Option<Record>> {
        Ok(if self.layout == Layout::Split { self.read_archive()?.remove(path) } else { None })
    }

    /// Those that are loaded. All that are not completed always are.
    pub fn records(&self) -> &Records {
        &self.main.sessions
    }

    /// The record in the main file, whether or not it has been parsed.
    pub(crate) fn get(&self, path: &str) -> Option<Record> {
        self.main
            .sessions
            .get(path)
            .cloned()
            .or_else(|| parse_record(self.main.unparsed.get(path)?))
    }

    pub fn set(&mut self, path: &str, record: Record) {
        self.main.unparsed.remove(path);
        self.main.sessions.insert(path.into(), record);
        self.is_changed = true;
    }

    pub fn remove(&mut self, path: &str) {
        self.main.sessions.remove(path);
        self.main.unparsed.remove(path);
        self.dropped.push(path.into());
        self.is_changed = true;
    }

    pub fn maintained_at(&self) -> Option<Timestamp> {
        self.main.maintained_at.as_str()?.parse().ok()
    }

    pub fn set_maintained_at(&mut self, time: Timestamp) {
        (self.main.maintained_at, self.is_changed) = (time.to_string().into(), true);
    }

    /// Atomic and synced. It writes nothing when nothing has changed.
    pub fn save(&mut self) -> Result<()> {
        if !self.is_changed {
            return Ok(());
        }
        if self.layout == Layout::Split {
            // The archive goes first: after a crash in between, the main file still asks for a retry.
            self.move_completed_to_archive()?;
        }
        let mut bytes = Vec::with_capacity(self.last_size + 1024);
        let file = MainFile {
            maintained_at: self.main.maintained_at.clone(),
            sessions: AllSessions(&self.main),
        };
        self.ports.recorder.stage("serialisation", || serde_json::to_writer(&mut bytes, &file))?;
        self.replace(MAIN, &bytes)?;
        self.dropped.clear();
        (self.is_changed, self.last_size) = (false, bytes.len());
        Ok(())
    }

    fn move_completed_to_archive(&mut self) -> Result<()> {
        let completed = self.main.sessions.iter().filter(|(_, record)| record.is_completed());
        let changes = self
            .dropped
            .iter()
            .map(|path| (path, None))
            .chain(completed.map(|(path, it)| (path, Some(it))));
        let mut lines = Vec::new();
        for change in changes {
            // The line break comes first, so that a torn earlier line spoils only itself.
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, &change).map_err(io::Error::from)?;
        }
        if self.is_whole {
            self.replace(ARCHIVE, &lines)?;
        } else if !lines.is_empty() {
            self.ports.state.append_synced(ARCHIVE, &lines)?;
        }
        self.main.sessions.retain(|_, record| !record.is_completed());
        self.is_whole = false;
        Ok(())
    }

    /// A line that cannot be read leaves its file untracked, for maintenance to find.
    fn read_archive(&self) -> Result<Records> {
        let bytes = self.ports.state.read(ARCHIVE)?.unwrap_or_default();
        let mut records = Records::new();
        for (path, record) in bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice) {
            match record {
                Some(record) => records.insert(path, record),
                None => records.remove(&path),
            };
        }
        Ok(records)
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let state = &self.ports.state;
        state.write_synced(DRAFT, bytes)?;
        state.rename(DRAFT, name)?;
        state.sync()
    }
}
