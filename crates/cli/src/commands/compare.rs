use std::path::Path;

use evidence_analysis::diff::{LaneDiff, Terms, UNPAIRED_MARGIN, diff, shared_cells};
use evidence_analysis::{Commit, LaneResult, Status, gates};
use evidence_engine::revision::Revision;
use evidence_engine::{Effort, Error, Result, interrupt, measure, store};
use evidence_report::{diff as render, terminal};
use itertools::Itertools;

use crate::options::{self, Select, TimingOptions};
use crate::{github, output};

/// Compare this tree with a git revision, or two saved results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence compare main...
  evidence compare HEAD~1 --lane relation_hydration --format markdown
  evidence compare old.json new.json")]
pub struct Args {
    /// A revision, where `main...` is the merge base with main; or the old result
    #[arg(value_name = "REF|OLD.json")]
    old: String,
    /// The new result
    #[arg(value_name = "NEW.json", conflicts_with_all = ["lanes", "variants", "set", "seed", "runs", "budget"])]
    new: Option<String>,
    /// Do not fail when an answer differs
    #[arg(long)]
    allow_answer_change: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print each lane's comparison as one line of JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    timing: TimingOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// Ready to post on a pull request
    Markdown,
}

pub fn execute(args: Args) -> Result<Status> {
    let mut diffs = match &args.new {
        Some(new) => saved(&args, Path::new(&args.old), Path::new(new))?,
        None => revision(&args)?,
    };
    output::clear_progress();
    diffs.sort_by_key(|diff| std::cmp::Reverse(diff.status));
    for diff in &diffs {
        github::summarise(
            || render::for_pull_request(diff),
            &format!("{}: {}", diff.lane, render::tally([diff])),
        );
        match args.format {
            _ if args.json => output::json_line(diff)?,
            Format::Markdown => output::print(&(render::for_pull_request(diff) + "\n"))?,
            Format::Text => output::print(&github::defuse(render::for_terminal(diff)))?,
        }
    }
    let status = diffs.first().map(|worst| worst.status).unwrap_or_default();
    output::tell(
        &terminal::last_line(status, &render::tally(&diffs)),
        args.json || args.format == Format::Markdown,
    )?;
    Ok(status)
}

impl Args {
    fn terms(&self, paired: bool, margin: f64, among: usize) -> Terms {
        Terms {
            paired,
            margin,
            among,
            strict: self.timing.strict,
            allow_answer_change: self.allow_answer_change,
        }
    }
}

fn saved(args: &Args, old: &Path, new: &Path) -> Result<Vec<LaneDiff>> {
    let (before, after) = (store::load_finished(old)?, store::load_finished(new)?);
    let refuse = |why: String| {
        Error::BadInput(format!("cannot compare {} with {}: {why}", old.display(), new.display()))
    };
    let lanes =
        |results: &[LaneResult]| results.iter().map(|result| &result.lane).sorted().join(", ");
    if lanes(&before) != lanes(&after) {
        return Err(refuse(format!(
            "they are of different lanes, {} and {}",
            lanes(&before),
            lanes(&after)
        )));
    }
    let [before, after] =
        [&before, &after].map(|results| results.iter().sorted_by_key(|result| &result.lane));
    let pairs = before.zip(after).collect_vec();
    let among = pairs.iter().map(|(old, new)| shared_cells(old, new).len()).sum();
    let terms = args.terms(false, args.timing.margin.unwrap_or(UNPAIRED_MARGIN), among);
    let compared = pairs.into_iter().map(|(old, new)| match () {
        () if old.provenance.seed != new.provenance.seed => {
            Err(refuse("they have different seeds; use one --seed".into()))
        }
        () if shared_cells(old, new).is_empty() => {
            Err(refuse("they share no cell; run both with one selection".into()))
        }
        () => Ok(diff(old, new, terms)),
    });
    compared.collect()
}

fn revision(args: &Args) -> Result<Vec<LaneDiff>> {
    let (project, request) = (options::project()?, args.select.request()?);
    let revision = Revision::find(&project.root, &args.old)?;
    let lanes = args.select.lanes(&project, &request)?;
    let effort = Effort { lanes: lanes.len(), ..args.timing.effort() };
    let session = output::session(&project.root, args.select.sweep.seed)?;
    let mut diffs = Vec::new();
    for lane in lanes {
        let name = lane.name.clone();
        let Some([old, new]) = revision.sides(lane, &request, &session)? else {
            eprintln!("{name} is new since {}, so there is nothing to compare it with.", args.old);
            continue;
        };
        let mut sides = measure(&[&old, &new], Some(effort), &session)?;
        sides.iter_mut().for_each(gates::summarise);
        sides[0].provenance.commit = Some(Commit { hash: revision.commit().into(), dirty: false });
        let among = shared_cells(&sides[0], &sides[1]).len() * effort.lanes;
        diffs.push(diff(&sides[0], &sides[1], args.terms(true, effort.margin, among)));
        if interrupt::requested() {
            break;
        }
    }
    if diffs.is_empty() {
        Err(Error::BadInput("no lane could be compared; choose a later revision".into()))
    } else {
        Ok(diffs)
    }
}
