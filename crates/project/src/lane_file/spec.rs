//! The plain types that lane.toml parses into. Their doc comments become its JSON Schema.

use evidence_harness::spec::{Call, Filter};
use evidence_harness::{Axes, Gates, Tables};
use evidence_model::metric::Tolerance;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A lane: one benchmark with its variants, axes, gates and tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LaneSpec {
    /// The file's format version; 1 when absent.
    pub version: Option<u32>,
    /// The claim that the lane checks, in one line.
    #[serde(skip_serializing_if = "is_default")]
    pub about: String,
    /// False if the output is not an answer, so that it is never hashed or compared.
    pub answer: Option<bool>,
    /// Whether the variants must give the same answer; true by default.
    pub same_answer: Option<bool>,
    /// The variants at one point of the axes share a scratch folder and one `setup`.
    #[serde(skip_serializing_if = "is_default")]
    pub share_setup: bool,
    /// Run the lane's command strings through `sh`.
    #[serde(skip_serializing_if = "is_default")]
    pub shell: bool,
    /// Report every observed counter, even when no gate or table names one.
    #[serde(skip_serializing_if = "is_default")]
    pub observe: bool,
    /// Count every cell's `cpu.instructions`, even when no gate or table names them.
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: bool,
    /// Where programs start, relative to the lane's own folder, which is the default.
    pub folder: Option<String>,
    /// The limit for any one step; "60s" by default.
    pub timeout: Option<String>,
    /// The limit for a `build`; "30min" by default.
    pub build_timeout: Option<String>,
    /// The least time that each fresh worker runs its region before timing starts; "2ms" by default.
    pub warmup: Option<String>,
    /// Rounds are added for unsettled verdicts until timing has taken this long; "10s" by default.
    pub budget: Option<String>,
    /// Runs once, before anything else.
    pub build: Option<Program>,
    /// Runs once for each scratch folder.
    pub setup: Option<Program>,
    /// Runs before every sample.
    pub prepare: Option<Program>,
    /// Runs after every `setup`, whatever happened.
    pub cleanup: Option<Program>,
    /// A server that stays up beside each cell.
    pub service: Option<ServiceSpec>,
    /// Added to the inherited environment.
    #[serde(skip_serializing_if = "is_default")]
    pub env: IndexMap<String, String>,
    /// Named parameters, each with a list of values.
    #[serde(skip_serializing_if = "is_default")]
    pub axes: Axes,
    /// The axes that are sizes, and so get slopes and curves; by default all that hold numbers.
    pub sizes: Option<Vec<String>>,
    /// The ways of doing the job, in ledger order. The first is the baseline.
    pub variants: IndexMap<String, VariantSpec>,
    /// Counters that pick out some file calls or some statements.
    #[serde(skip_serializing_if = "is_default")]
    pub counters: IndexMap<String, CounterSpec>,
    /// How far each of these metrics may move in accepted counts and in `compare`.
    #[serde(skip_serializing_if = "is_default")]
    pub tolerance: IndexMap<String, Tolerance>,
    #[serde(skip_serializing_if = "is_default")]
    pub gates: Gates,
    #[serde(skip_serializing_if = "is_default")]
    pub tables: Tables,
    #[serde(skip_serializing_if = "is_default")]
    pub check: Check,
    #[serde(skip_serializing_if = "is_default")]
    pub compare: Compare,
}

impl LaneSpec {
    pub const VERSION: u32 = 1;
}

/// One way of doing the lane's job: either a `command` or a `worker`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VariantSpec {
    /// A program that is timed whole. Its stdout is the answer.
    pub command: Option<Program>,
    /// A program that times a region inside its own process.
    pub worker: Option<Program>,
    /// The cells in which this variant runs; all by default.
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: Filter,
    /// Shown in the ledger.
    pub note: Option<String>,
    /// Run this variant's command strings through `sh`.
    #[serde(skip_serializing_if = "is_default")]
    pub shell: bool,
    /// False keeps the observer away from this variant, and true reports every observed counter.
    pub observe: Option<bool>,
    /// A file to give the command as its standard input.
    pub stdin: Option<String>,
    /// The command's exit codes that count as success; only 0 by default.
    pub exit_codes: Option<Vec<i32>>,
    /// Replaces the lane's `answer`.
    pub answer: Option<bool>,
    /// A file that the command writes, to use as the answer instead of stdout.
    pub answer_file: Option<String>,
    /// Replaces the lane's `timeout`.
    pub timeout: Option<String>,
    /// Runs once, after the lane's `build`.
    pub build: Option<Program>,
    /// Replaces the lane's `setup`.
    pub setup: Option<Program>,
    /// Replaces the lane's `prepare`.
    pub prepare: Option<Program>,
    /// Replaces the lane's `cleanup`.
    pub cleanup: Option<Program>,
    /// Replaces the lane's `service`.
    pub service: Option<ServiceSpec>,
    /// Added to the lane's `env`.
    #[serde(skip_serializing_if = "is_default")]
    pub env: IndexMap<String, String>,
}

/// An argument list, or a string that is split into words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a command: a list of strings, or one string")]
pub enum Program {
    Words(Vec<String>),
    Line(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceSpec {
    /// Starts the server on the loopback `{port}`, in the foreground.
    pub command: Program,
    /// Succeeds once the server is up. Without it, a connection to `{port}` must succeed.
    #[serde(default)]
    pub ready: Option<Program>,
    /// False for a dependency such as Redis. Then the variant itself is observed, not the server.
    #[serde(default)]
    pub measured: Option<bool>,
}

/// Either `calls` with `under`, or `statements`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CounterSpec {
    /// The kinds of file call to count; all by default.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<Call>,
    /// Count only calls on this path or below it.
    pub under: Option<String>,
    /// Count the statements that contain these tokens, as in "FROM items".
    pub statements: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// The cells that `evidence check` visits by default.
    #[serde(rename = "where")]
    pub filter: Filter,
}

/// What only `evidence compare REF` uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Compare {
    /// Whether the lane's folder holds the code under test, so that the old side keeps its own.
    pub under_test: Option<bool>,
    /// Runs on each side before the lane's `build`.
    pub build: Option<Program>,
    /// Each side's own `{evidence}`, relative to its root.
    pub evidence: Option<String>,
    /// Files and folders of the working tree that the old side may use too, relative to the root.
    #[serde(skip_serializing_if = "is_default")]
    pub shared: Vec<String>,
}
