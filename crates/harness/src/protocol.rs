//! The messages between the engine and a worker: JSON lines on an inherited socket.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Axes, Case, Counts, Gates, Params, Tables, Typed};

pub const VERSION: u32 = 1;
/// The environment variable that holds the socket's descriptor number.
pub const DESCRIPTOR_VARIABLE: &str = "EVIDENCE_FD";

#[derive(Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Describe {
        axes: Axes,
        typed: Typed,
    },
    Setup {
        case: Case,
    },
    Count {
        input: usize,
    },
    /// Releases a worker that waits after `begin` or `end`.
    Go,
    Time {
        inputs: Vec<usize>,
        batch: usize,
        prove: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    Described {
        protocol: u32,
        #[serde(default)]
        axes: Option<Axes>,
        /// The only points at which the worker runs.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cases: Option<Vec<Params>>,
        #[serde(default)]
        gates: Gates,
        #[serde(default)]
        tables: Tables,
        /// Its `watch` needs the hooks that see SQLite in Python and Node.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        hooks: bool,
    },
    Ready {
        inputs: usize,
    },
    Begin,
    End,
    Counted {
        #[serde(default)]
        counters: Counts,
        /// May be left out if the case has `no_answer`.
        #[serde(default)]
        answer: Option<Encoded>,
        #[serde(default)]
        expected: Option<Encoded>,
    },
    Timed {
        /// The time of each whole batch.
        samples_ns: Vec<u64>,
        /// Each sample's stage times; empty when there are none.
        #[serde(default)]
        stages: Vec<StageTimes>,
        #[serde(default)]
        prepared: bool,
        /// The last sample's answer, when `prove` asked for it.
        #[serde(default)]
        answer: Option<Encoded>,
    },
    Failed {
        message: String,
        #[serde(default)]
        bad_input: bool,
    },
}

pub type StageTimes = IndexMap<String, u64>;

/// An answer in transit. The engine turns each form into bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoded {
    Text(String),
    Base64(String),
    Json(serde_json::Value),
}

/// Sends one message as one line, in one write.
pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}
