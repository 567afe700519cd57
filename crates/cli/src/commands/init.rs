use evidence_engine::valgrind;
use evidence_model::Result;
use evidence_model::Status;
use evidence_project::lane_file::LANE_FILE;

use crate::{options, output, scaffold};

/// Write a small lane that passes at once, to edit into your own
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evidence init list_orders --with python")]
pub struct Args {
    name: String,
    /// What the lane measures
    #[arg(long, value_enum)]
    with: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Whole programs
    Command,
    Python,
    Node,
    Rust,
}

pub fn execute(Args { name, with }: Args) -> Result<Status> {
    let mut files = files(with);
    let has_valgrind = valgrind::is_installed();
    files[0].1 = files[0].1.replace("%INSTRUCTIONS%", &instruction_gate(with, has_valgrind));
    let draft = scaffold::draft_lane(&options::project()?, &name, &files)?;
    let (to_edit, lane) =
        (&files[1.min(files.len() - 1)].0, shlex::try_quote(&name).unwrap_or_default());
    output::print(&format!(
        "Wrote lanes/{name}. Put your own code in lanes/{name}/{to_edit}, then:\n\
         \x20 evidence run --lane {lane}    to count, time and judge it\n\
         \x20 evidence check --accept    to record its counts\n\
         \x20 evidence check             in CI, to hold it to them\n"
    ))?;
    if !has_valgrind {
        output::print(&format!(
            "To gate CPU cost in `check` too, {}. Then uncomment the gate `linear_work`.\n",
            valgrind::HOW_TO_INSTALL
        ))?;
    }
    draft.keep();
    Ok(Status::Pass)
}

/// Without Valgrind the gate would be an error, so it is written as a comment.
fn instruction_gate(kind: Kind, has_valgrind: bool) -> String {
    let (variant, axis) = match kind {
        Kind::Command => ("sort_unique", "lines"),
        _ => ("hash_set", "n"),
    };
    let gate = format!(
        "[gates.linear_work]\nmetric = \"cpu.instructions\"\nwhere = {{ variant = \"{variant}\" }}\n\
         slope_over = \"{axis}\"\nmax = 1.4"
    );
    if has_valgrind { gate } else { format!("# {}", gate.replace('\n', "\n# ")) }
}

/// The lane file first, then the file that holds the code.
fn files(kind: Kind) -> Vec<(String, String)> {
    let lane_file = |build: &str, worker: &str| {
        include_str!("../../templates/worker.toml.tmpl")
            .replace("%BUILD%", build)
            .replace("%WORKER%", worker)
    };
    let (lane_file, others) = match kind {
        Kind::Command => (include_str!("../../templates/command.toml.tmpl").into(), vec![]),
        Kind::Python => (
            lane_file(
                "env = { PYTHONPATH = \"{root}\" } # so that the worker can import your code\n",
                r#"["python3", "worker.py"]"#,
            ),
            vec![
                ("worker.py", include_str!("../../templates/worker.py.tmpl")),
                ("evidence_lane.py", include_str!("../../helpers/evidence_lane.py")),
                (".gitignore", "__pycache__/\n"),
            ],
        ),
        Kind::Node => (
            lane_file("", r#"["node", "worker.mjs"]"#),
            vec![
                ("worker.mjs", include_str!("../../templates/worker.mjs.tmpl")),
                ("evidence_lane.mjs", include_str!("../../helpers/evidence_lane.mjs")),
            ],
        ),
        Kind::Rust => (
            lane_file(
                "build = \"cargo build --release --target-dir target\"\n",
                r#"["target/release/worker"]"#,
            ),
            vec![
                ("src/main.rs", include_str!("../../templates/main.rs.tmpl")),
                ("Cargo.toml", include_str!("../../templates/Cargo.toml.tmpl")),
                (".gitignore", "/target\n"),
            ],
        ),
    };
    let harness =
        evidence_harness::sources::files().into_iter().filter(|_| matches!(kind, Kind::Rust));
    let harness = harness.map(|(path, text)| (format!("evidence-harness/{path}"), text.into()));
    let others = others.into_iter().map(|(path, text)| (path.into(), text.into()));
    [(LANE_FILE.into(), lane_file)].into_iter().chain(others).chain(harness).collect()
}
