use std::path::PathBuf;
use std::time::Duration;

use evidence_harness::spec::Call;
use indexmap::IndexMap;

use super::command_line::CommandLine;
use super::source::LaneSource;
use super::template::Template;
use crate::rules::Rules;

/// Environment variables, of which a later one replaces an earlier one of the same name.
pub type Variables = Vec<(String, Template)>;

#[derive(Clone)]
pub struct Lane {
    pub name: String,
    /// The folder that holds the lane file.
    pub folder: PathBuf,
    /// Where programs start, relative to `folder`.
    pub start_in: Option<String>,
    pub source: LaneSource,
    pub is_built_in: bool,
    pub rules: Rules,
    pub variants: IndexMap<String, Variant>,
    pub filters: IndexMap<String, CounterFilter>,
    pub build: Option<CommandLine>,
    /// The variables that all variants share. Each variant's own list starts with them.
    pub env: Variables,
    /// Whether the variants at one point share a scratch folder and one `setup`.
    pub share_setup: bool,
    pub build_timeout: Duration,
    pub warm_up: Duration,
    /// None where the file leaves it to the command.
    pub budget: Option<Duration>,
    pub compare: CompareSettings,
}

impl Lane {
    /// Where the lane's programs start.
    pub fn start_folder(&self) -> PathBuf {
        let Some(relative) = &self.start_in else { return self.folder.clone() };
        let folder = self.folder.join(relative);
        folder.canonicalize().unwrap_or(folder)
    }
}

#[derive(Clone)]
pub struct Variant {
    pub subject: Subject,
    /// Runs after the lane's own build.
    pub build: Option<CommandLine>,
    pub setup: Option<CommandLine>,
    pub prepare: Option<CommandLine>,
    pub cleanup: Option<CommandLine>,
    pub service: Option<Service>,
    pub env: Variables,
    /// The limit for any one step.
    pub timeout: Duration,
    /// True for every observed counter, false for none, and None for those that the lane names.
    pub observe: Option<bool>,
}

impl Variant {
    /// Whether observed counters and memory are those of the service instead of the subject.
    pub fn measures_its_service(&self) -> bool {
        self.service.as_ref().is_some_and(|service| service.is_measured)
    }
}

/// The program that is measured.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// It is measured whole, from `exec` to exit.
    Command(Command),
    /// It speaks the worker protocol, and marks the measured region itself.
    Worker(CommandLine),
}

impl Subject {
    pub fn program(&self) -> &CommandLine {
        match self {
            Self::Command(Command { program, .. }) | Self::Worker(program) => program,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Command {
    pub program: CommandLine,
    pub stdin: Option<Template>,
    /// The exit codes that count as success.
    pub exit_codes: Vec<i32>,
    /// Holds the answer instead of stdout.
    pub answer_file: Option<Template>,
}

/// A server that stays up beside a subject.
#[derive(Clone)]
pub struct Service {
    pub command: CommandLine,
    /// Succeeds once the server is up. Without it, the port must accept a connection.
    pub ready: Option<CommandLine>,
    /// Whether it is the code under test, as opposed to a dependency of the subject.
    pub is_measured: bool,
}

/// A counter that the lane defines as a part of a built-in one.
#[derive(Clone)]
pub enum CounterFilter {
    /// File calls of these kinds, or of any kind if none is listed, on or below a path.
    Files { calls: Vec<Call>, under: Option<Template> },
    /// The statements that contain this text.
    Statements(String),
}

impl CounterFilter {
    pub fn picks_statements(&self) -> bool {
        matches!(self, Self::Statements(_))
    }
}

/// What only a comparison of revisions uses.
#[derive(Clone, Default)]
pub struct CompareSettings {
    /// Whether the lane's folder holds the code under test, so that the old side keeps its own.
    pub under_test: Option<bool>,
    /// Runs on each side before the lane's own build.
    pub build: Option<CommandLine>,
    /// Each side's own `{evidence}`, relative to its root.
    pub evidence: Option<String>,
    /// Files and folders of the working tree that the old side may use too, relative to the root.
    pub shared: Vec<PathBuf>,
}

/// A lane in one tree of files: one side of a comparison.
pub struct Checkout {
    pub lane: Lane,
    /// The project's root in that tree.
    pub root: PathBuf,
    /// For an old revision, the top of its tree and the top of the working tree.
    pub stands_for: Option<[PathBuf; 2]>,
    /// The lane's rules as an old revision has them, which say what cells it had.
    pub committed_rules: Option<Rules>,
}
