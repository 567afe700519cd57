//! The options that several commands share.

use std::time::Duration;

use evidence_analysis::Policy;
use evidence_analysis::diff::DEFAULT_RULE_OUT;
use evidence_analysis::stopping::Goal;
use evidence_engine::Effort;
use evidence_harness::{Axes, Gate, Gates, Value};
use evidence_model::lane::Choice;
use evidence_model::lane::Lane;
use evidence_model::rules::gate_text;
use evidence_model::{DEFAULT_SEED, Timing, formula};
use evidence_model::{Error, Result};
use evidence_project::{Project, is_plain_name};
use itertools::Itertools;

use crate::built_in;

pub fn project() -> Result<Project> {
    Ok(Project::around(&std::env::current_dir()?, built_in::lane_files()))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Select {
    /// A lane to measure [default: every lane]
    #[arg(long = "lane", value_name = "NAME")]
    pub lanes: Vec<String>,
    /// A variant to measure [default: every variant]
    #[arg(long = "variant", value_name = "NAME")]
    pub variants: Vec<String>,
    #[command(flatten)]
    pub sweep: Sweep,
}

#[derive(clap::Args)]
pub struct Sweep {
    /// The values of an axis
    #[arg(long, value_name = "AXIS=V1,V2", value_parser = parse_axis)]
    set: Vec<(String, Vec<Value>)>,
    /// Seeds the lanes' data and the order of measuring
    #[arg(long, default_value_t = DEFAULT_SEED, value_parser = clap::value_parser!(u64).range(..1 << 53))]
    pub seed: u64,
    /// Also count cpu.instructions in every cell (needs Valgrind)
    #[arg(long)]
    pub instructions: bool,
}

impl Sweep {
    /// An axis that is set twice has the values of both.
    pub fn axes(&self) -> Axes {
        let mut axes = Axes::new();
        for (axis, values) in &self.set {
            axes.entry(axis.clone()).or_default().extend(values.clone());
        }
        axes
    }
}

impl Select {
    pub fn choice(&self) -> Result<Choice> {
        let (variants, set) = (self.variants.clone(), self.sweep.axes());
        let (instructions, folder) = (self.sweep.instructions, std::env::current_dir()?);
        Ok(Choice { variants, set, instructions, folder, ..Choice::default() })
    }

    /// Reads and checks every selected lane, so that bad input is refused before anything runs.
    pub fn lanes(&self, project: &Project, choice: &Choice) -> Result<Vec<Lane>> {
        let names = if self.lanes.is_empty() { project.lane_names()? } else { self.lanes.clone() };
        if names.is_empty() {
            let folder = project.root.join("lanes");
            return Err(Error::BadInput(format!(
                "{} holds no lane; add one with `evidence init`",
                folder.display()
            )));
        }
        if self.lanes.is_empty() && !project.has_lanes_folder() {
            eprintln!("There is no lanes/ folder here or above, so these are the built-in lanes.");
        }
        choice.choose(project.lanes(&names.into_iter().unique().collect_vec())?)
    }

    /// With every lane selected, also the names that have accepted counts but no lane.
    pub fn lanes_and_orphans(
        &self,
        project: &Project,
        choice: &Choice,
    ) -> Result<(Vec<Lane>, Vec<String>)> {
        let orphans = if self.lanes.is_empty() { project.orphaned_counts()? } else { Vec::new() };
        let only_orphans = !orphans.is_empty() && project.lane_names()?.is_empty();
        Ok((if only_orphans { Vec::new() } else { self.lanes(project, choice)? }, orphans))
    }
}

fn parse_axis(typed: &str) -> std::result::Result<(String, Vec<Value>), String> {
    let (axis, values) = typed.split_once('=').ok_or("write AXIS=V1,V2, as in n=10,100")?;
    let values = values.split(',').map(str::trim).collect_vec();
    if values.contains(&"") {
        return Err("a value is empty; write AXIS=V1,V2, as in n=10,100".into());
    }
    let is_digits = |value: &str| value.bytes().all(|byte| byte.is_ascii_digit());
    let splits_number = |(a, b): (&&str, &&str)| {
        is_digits(a) && !a.starts_with('0') && is_digits(b) && b.len() == 3 && b.starts_with('0')
    };
    if values.iter().tuple_windows().any(splits_number) {
        return Err("a comma separates values; write a thousand as 1000, 1_000 or 1e3".into());
    }
    Ok((axis.trim().into(), values.into_iter().map(Value::parse).collect()))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Timing")]
pub struct TimingOptions {
    /// Take exactly this many runs of each cell [default: until the verdicts are settled]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    runs: Option<u32>,
    /// Stop adding runs to a lane after this long [default: the lane's `budget`, or 10s; up to 60s in `compare`]
    #[arg(long, value_name = "TIME", value_parser = formula::duration, conflicts_with = "runs")]
    budget: Option<Duration>,
    /// The smallest difference in time that counts [default: 2, or 10 between saved results]
    #[arg(long, value_name = "PCT", value_parser = parse_percent)]
    pub margin: Option<f64>,
    /// Fail on what stays inconclusive
    #[arg(long)]
    pub strict: bool,
}

impl TimingOptions {
    pub fn policy(&self) -> Policy {
        Policy { strict: self.strict, ..Policy::default() }
    }

    pub fn effort(&self) -> Effort {
        let margin = self.margin.unwrap_or(Timing::DEFAULT_MARGIN);
        let goal = Goal { lanes: 1, rule_out: DEFAULT_RULE_OUT, precision: None };
        Effort { runs: self.runs.map(|runs| runs as usize), budget: self.budget, margin, goal }
    }
}

/// The name of the result that every `run` writes.
pub const LATEST: &str = "latest";

/// The value of `--save`.
pub fn parse_saved_name(typed: &str) -> std::result::Result<String, String> {
    let name = typed.strip_suffix(".json").unwrap_or(typed);
    match name.to_lowercase().as_str() {
        LATEST | "counts" => Err("evidence writes that file itself; choose another name".into()),
        _ if is_plain_name(name) => Ok(name.into()),
        _ => Err("give a name such as `release`, not a path".into()),
    }
}

pub fn parse_percent(typed: &str) -> std::result::Result<f64, String> {
    let percent =
        typed.trim_end_matches('%').parse::<f64>().ok().filter(|it| (0.0..=1e4).contains(it));
    percent.map(|percent| percent / 100.0).ok_or_else(|| "write a percentage, such as 5".into())
}

#[derive(clap::Args)]
pub struct ExtraGates {
    /// A rule for the selected cells, such as 'time.p50 <= 10ms' or 'slope of cpu.instructions over n <= 1.2'
    #[arg(long = "gate", value_name = "RULE", value_parser = gate_text::parse)]
    gates: Vec<Gate>,
}

impl ExtraGates {
    /// Each is named by its rule.
    pub fn named(&self) -> Gates {
        self.gates.iter().map(|gate| (gate_text::describe(gate), gate.clone())).collect()
    }
}
