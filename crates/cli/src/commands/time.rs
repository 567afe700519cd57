use std::path::Path;

use evidence_analysis::judge;
use evidence_engine::{measure, plan};
use evidence_harness::Value;
use evidence_model::lane::{Choice, FIXED_NAMES, escape_placeholders};
use evidence_model::{Error, LaneResult, Result, Status, words};
use evidence_project::Project;
use evidence_project::lane_file::spec::{LaneSpec, Program, VariantSpec};
use evidence_project::lane_file::{self, LANE_FILE};
use evidence_report::{race, terminal};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::options::{self, ExtraGates, Sweep, TimingOptions};
use crate::{github, output, portable, scaffold};

/// People quote the ratio that this command prints, so it goes on until that is this precise.
const QUOTABLE: f64 = 0.03;

/// Compare commands, with no project and no lane file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence time 'gzip -c README.md' 'gzip -1 -c README.md'
  evidence time 'seq {size}' --set size=1e4,1e5,1e6
  evidence time --count 'git status'")]
pub struct Args {
    /// The first is the baseline. {AXIS} and {scratch} are filled in
    #[arg(required = true, value_name = "CMD")]
    commands: Vec<String>,
    /// Run the commands through sh
    #[arg(long)]
    shell: bool,
    /// Names for the commands, in their order
    #[arg(long = "name", short = 'n', value_name = "NAME")]
    names: Vec<String>,
    /// Run this once before a command's samples, untimed
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Run this before every sample, untimed
    #[arg(long, short, value_name = "CMD")]
    prepare: Option<String>,
    /// Run this after a command's samples, whatever happened
    #[arg(long, value_name = "CMD")]
    cleanup: Option<String>,
    /// Give the commands this file as their standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<String>,
    /// The exit codes that count as success [default: 0]
    #[arg(long, value_name = "CODE,CODE", value_delimiter = ',')]
    exit_codes: Option<Vec<i32>>,
    /// The limit for one sample
    #[arg(long, value_name = "TIME", default_value = "1h")]
    timeout: String,
    /// Fail when the commands' outputs differ
    #[arg(long)]
    same_answer: bool,
    /// Also show the files, processes, connections and queries of each command (Linux)
    #[arg(long)]
    count: bool,
    /// Also write this comparison as lanes/NAME/lane.toml
    #[arg(long, value_name = "NAME")]
    save_lane: Option<String>,
    /// Print the result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gates: ExtraGates,
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    timing: TimingOptions,
}

pub fn execute(args: Args) -> Result<Status> {
    let (project, folder) = (options::project()?, std::env::current_dir()?);
    args.save_lane.as_ref().map(|name| scaffold::vacant_folder(&project, name)).transpose()?;
    let mut spec = spec(&args, &project.root)?;
    let choice = set_private_axes_apart(&mut spec, &project.root);
    // Before measuring, so that a lane that cannot be saved wastes no time.
    let to_save = args
        .save_lane
        .as_ref()
        .map(|_| portable::lane(self::spec(&args, &project.root)?, &project.root));
    let to_save = to_save.transpose()?;
    let lane = lane_file::from_spec(args.save_lane.as_deref().unwrap_or("time"), &spec, &folder)?;
    let session = output::session(&project.root, args.sweep.seed)?;
    let plan = plan(lane, &choice, &session)?;
    let mut effort = args.timing.effort();
    effort.goal.precision = Some(QUOTABLE);
    let record = measure(&[&plan], Some(effort), &session)?.remove(0);
    let verdicts = judge(
        &record,
        &plan.rules,
        None,
        evidence_analysis::Policy { allows_unstable_answers: true, ..args.timing.policy() },
    );
    let result = LaneResult { record, rules: plan.rules, verdicts };
    output::clear_progress();
    match args.json {
        true => output::json_line(&result)?,
        false => output::print(&github::defuse(
            race::for_terminal(&result, args.count) + &terminal::judgement(&result) + "\n",
        ))?,
    }
    if let Some((name, mut spec)) = args.save_lane.as_ref().zip(to_save)
        && result.verdicts.status <= Status::Fail
    {
        for cell in result.record.cells.iter().filter(|it| it.answer_detail.unstable.is_some()) {
            spec.variants[&cell.variant].answer = Some(false);
        }
        save(&project, name, spec, &folder)?;
    }
    output::conclude(&[result], args.json)
}

fn spec(args: &Args, root: &Path) -> Result<LaneSpec> {
    let axes = args.sweep.axes();
    // Braces such as awk's `{print}` are text, unless they look like a misspelt axis.
    let is_text = |name: &str| {
        !FIXED_NAMES.contains(&name)
            && words::nearest(name, axes.keys().map(String::as_str)).is_none()
    };
    let program = |line: &String| Program::Line(escape_placeholders(line, is_text));
    let mut variants = IndexMap::new();
    for (number, line) in args.commands.iter().enumerate() {
        let name =
            evidence_engine::without_private_text(args.names.get(number).unwrap_or(line), root);
        let name =
            if variants.contains_key(&name) { format!("{name} ({})", number + 1) } else { name };
        let (stdin, exit_codes) = (args.stdin.clone(), args.exit_codes.clone());
        variants.insert(
            name,
            VariantSpec {
                command: Some(program(line)),
                stdin,
                exit_codes,
                ..VariantSpec::default()
            },
        );
    }
    let [setup, prepare, cleanup] =
        [&args.setup, &args.prepare, &args.cleanup].map(|it| it.as_ref().map(program));
    let texts = || {
        args.commands
            .iter()
            .chain([&args.setup, &args.prepare, &args.cleanup, &args.stdin].into_iter().flatten())
    };
    if let Some(unused) =
        axes.keys().find(|axis| !texts().any(|text| text.contains(&format!("{{{axis}}}"))))
    {
        return Err(Error::BadInput(format!(
            "no command uses the axis `{unused}`; write {{{unused}}} where it belongs"
        )));
    }
    Ok(LaneSpec {
        version: Some(LaneSpec::VERSION),
        same_answer: Some(args.same_answer),
        shell: args.shell,
        observe: args.count,
        instructions: args.sweep.instructions,
        timeout: Some(args.timeout.clone()),
        gates: args.gates.named(),
        setup,
        prepare,
        cleanup,
        variants,
        axes: args.sweep.axes(),
        ..LaneSpec::default()
    })
}

/// A lane's own axes are stored with its result. So the lane declares private values in their
/// masked form, and the real ones replace them as they do under `run --set`.
fn set_private_axes_apart(spec: &mut LaneSpec, root: &Path) -> Choice {
    let mask = |value: &Value| match value {
        Value::Text(text) => Value::Text(evidence_engine::without_private_text(text, root)),
        other => other.clone(),
    };
    let mut choice = Choice::default();
    for (axis, values) in &mut spec.axes {
        let masked = values.iter().map(mask).collect_vec();
        if masked != *values {
            let typed = std::mem::replace(values, masked.into_iter().unique().collect());
            choice.set.insert(axis.clone(), typed);
        }
    }
    choice
}

/// The saved commands still start in the folder where they were typed.
fn save(project: &Project, name: &str, spec: LaneSpec, typed_in: &Path) -> Result<()> {
    let below_root = typed_in.strip_prefix(&project.root).unwrap_or(typed_in);
    let folder = Path::new("../..").join(below_root).to_string_lossy().trim_end_matches('/').into();
    let text = toml::to_string(&LaneSpec { folder: Some(folder), ..spec })
        .map_err(std::io::Error::other)?;
    scaffold::write_lane(
        project,
        name,
        &[(LANE_FILE.into(), format!("#:schema ../lane.schema.json\n{text}"))],
    )?;
    eprintln!("Wrote lanes/{name}/{LANE_FILE}.");
    Ok(())
}
