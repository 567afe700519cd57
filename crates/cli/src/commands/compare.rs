use std::path::Path;

use evidence_analysis::diff::{
    Allowed, DEFAULT_RULE_OUT, Terms, UNPAIRED_MARGIN, diff, removed_lane,
};
use evidence_analysis::stopping::Goal;
use evidence_analysis::{Policy, judge};
use evidence_engine::{Effort, Plan, Session, measure, plan_side};
use evidence_model::lane::{Checkout, Choice, Lane};
use evidence_model::{
    Cell, Change, Commit, Error, LaneDiff, LaneResult, Record, Result, Rules, Sides, Status, grid,
};
use evidence_process::interrupt;
use evidence_project::{Project, Revision, store};
use evidence_report::{diff as render, html, terminal};
use itertools::Itertools;

use crate::options::{self, Select, TimingOptions};
use crate::{github, output};

/// Compare this tree with a git revision, or two saved results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evidence compare main...
  evidence compare main... --counts --instructions
  evidence compare HEAD~1 --lane relation_hydration --format markdown
  evidence compare old.json new.json")]
pub struct Args {
    /// A revision, where `main...` is the merge base with main; or the old result
    #[arg(value_name = "REF|OLD.json")]
    old: String,
    /// The new result
    #[arg(value_name = "NEW.json", conflicts_with_all = ["lanes", "variants", "set", "seed", "runs", "budget", "counts", "instructions"])]
    new: Option<String>,
    /// Count both sides and take no times, which gives the same verdict on any runner
    #[arg(long, conflicts_with_all = ["runs", "budget", "margin", "rule_out"])]
    counts: bool,
    /// Do not fail when an answer differs
    #[arg(long)]
    allow_answer_change: bool,
    /// Do not fail on a counter that only the new side has
    #[arg(long)]
    allow_new_counters: bool,
    /// Do not fail on a cell or a lane that only the old side has
    #[arg(long)]
    allow_removed: bool,
    /// The slowdown that must be ruled out for a pass. While it is not, a cell is inconclusive
    #[arg(long, value_name = "PCT", default_value = (DEFAULT_RULE_OUT * 100.0).to_string(), value_parser = options::parse_percent)]
    rule_out: f64,
    /// Keep the comparison, with all that both sides measured, as results/LANE/NAME.json
    #[arg(long, value_name = "NAME", value_parser = options::parse_saved_name)]
    save: Option<String>,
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
    /// One self-contained page
    Html,
}

pub fn execute(args: Args) -> Result<Status> {
    let project = options::project()?;
    let mut diffs = match &args.new {
        Some(new) => saved(&args, Path::new(&args.old), Path::new(new))?,
        None => revision(&args, &project)?,
    };
    output::clear_progress();
    diffs.sort_by_key(|diff| std::cmp::Reverse(diff.status));
    let is_for_a_file = args.json || args.format != Format::Text;
    for diff in &diffs {
        github::summarise(
            || render::for_pull_request(diff),
            &format!("{}: {}", diff.lane, render::tally([diff])),
        );
        // These formats leave out what programs wrote, which the user needs to see the cause.
        if is_for_a_file && diff.status != Status::Pass {
            output::tell(&github::defuse(render::for_terminal(diff)), true)?;
        }
        match args.format {
            _ if args.json => output::json_line(diff)?,
            Format::Markdown => {
                output::print(&github::defuse(render::for_pull_request(diff) + "\n"))?
            }
            Format::Text => output::print(&github::defuse(render::for_terminal(diff)))?,
            Format::Html => {}
        }
    }
    if args.format == Format::Html {
        output::print(&html::page(&[], &diffs))?;
    }
    if let Some(name) = &args.save {
        diffs
            .iter()
            .filter(|diff| diff.sides.is_some())
            .try_for_each(|diff| save(diff, &project.result_file(&diff.lane, name)))?;
    }
    let status = diffs.first().map(|worst| worst.status).unwrap_or_default();
    output::tell(
        &terminal::last_line(
            status,
            diffs.iter().any(|diff| diff.inconclusive),
            &render::tally(&diffs),
        ),
        is_for_a_file,
    )?;
    Ok(status)
}

/// A comparison that broke off must not take the place of a good one.
fn save(diff: &LaneDiff, path: &Path) -> Result<()> {
    let is_broken = diff.comparisons.iter().any(|cell| cell.change == Change::Error);
    if diff.status == Status::Interrupted || (is_broken && path.exists()) {
        eprintln!("The comparison of {} is incomplete, so it was not saved.", diff.lane);
        return Ok(());
    }
    store::save(diff, &[path])
}

impl Args {
    fn diff(&self, sides: Sides, unmeasured: &[Cell], terms: Terms) -> LaneDiff {
        let compared =
            diff(&sides.old.record, &sides.new.record, &sides.new.rules, unmeasured, terms);
        LaneDiff { sides: self.save.as_ref().map(|_| Box::new(sides)), ..compared }
    }

    fn terms(&self, paired: bool, margin: f64, among: usize) -> Terms {
        Terms {
            paired,
            counts_only: self.counts,
            margin,
            rule_out: self.rule_out,
            among,
            strict: self.timing.strict,
            allowed: Allowed {
                answer_change: self.allow_answer_change,
                new_counters: self.allow_new_counters,
                removed_cells: self.allow_removed,
            },
        }
    }
}

fn saved(args: &Args, old: &Path, new: &Path) -> Result<Vec<LaneDiff>> {
    let (before, after) = (store::load_finished(old)?, store::load_finished(new)?);
    let refuse = |why: String| {
        Error::BadInput(format!("cannot compare {} with {}: {why}", old.display(), new.display()))
    };
    let lanes = |results: &[LaneResult]| {
        results.iter().map(|result| &result.record.lane).sorted().join(", ")
    };
    if lanes(&before) != lanes(&after) {
        return Err(refuse(format!(
            "they are of different lanes, {} and {}",
            lanes(&before),
            lanes(&after)
        )));
    }
    let [before, after] =
        [before, after].map(|it| it.into_iter().sorted_by_key(|it| it.record.lane.clone()));
    let pairs = before.zip(after).map(|(old, new)| Sides { old, new }).collect_vec();
    let terms = args.terms(
        false,
        args.timing.margin.unwrap_or(UNPAIRED_MARGIN),
        pairs.iter().map(shared_cells).sum(),
    );
    let compared = pairs.into_iter().map(|sides| {
        if sides.old.record.provenance.seed != sides.new.record.provenance.seed {
            return Err(refuse("they have different seeds; use one --seed".into()));
        }
        if shared_cells(&sides) == 0 {
            return Err(refuse("they share no cell; run both with one selection".into()));
        }
        Ok(args.diff(sides, &[], terms))
    });
    compared.collect()
}

fn shared_cells(Sides { old, new }: &Sides) -> usize {
    grid::shared(&old.record.cells, &new.record.cells).len()
}

fn revision(args: &Args, project: &Project) -> Result<Vec<LaneDiff>> {
    let choice = args.select.choice()?;
    let revision = Revision::find(&project.root, &args.old)?;
    let lanes = args.select.lanes(project, &choice)?;
    for (lane, name) in lanes.iter().cartesian_product(&args.save) {
        store::ensure_replaceable::<LaneDiff>(&project.result_file(&lane.name, name))?;
    }
    let goal = Goal { lanes: lanes.len(), rule_out: args.rule_out, precision: None };
    let effort = Effort { goal, ..args.timing.effort() };
    let session = output::session(&project.root, args.select.sweep.seed)?;
    let old_commit = Commit { hash: revision.commit().into(), dirty: false };
    let mut diffs = Vec::new();
    for lane in lanes {
        let name = lane.name.clone();
        let Some(([old, new], dropped)) = plan_both(lane, &revision, project, &choice, &session)?
        else {
            eprintln!("{name} is new since {}, so there is nothing to compare it with.", args.old);
            continue;
        };
        let mut records = measure(&[&old, &new], (!args.counts).then_some(effort), &session)?;
        records[0].provenance.commit = Some(old_commit.clone());
        let sides =
            Sides { old: judged(records.remove(0), old), new: judged(records.remove(0), new) };
        let terms = args.terms(true, effort.margin, shared_cells(&sides) * goal.lanes);
        diffs.push(args.diff(sides, &dropped, terms));
        if interrupt::requested() {
            break;
        }
    }
    if args.select.lanes.is_empty() {
        let today = project.lane_names()?;
        for name in revision.lane_names()?.iter().filter(|name| !today.contains(name)) {
            let mut old = session.blank_record(name);
            old.provenance.commit = Some(old_commit.clone());
            diffs.push(removed_lane(
                &old,
                &session.blank_record(name),
                args.terms(true, effort.margin, 1),
            ));
        }
    }
    if diffs.is_empty() {
        Err(Error::BadInput("no lane could be compared; choose a later revision".into()))
    } else {
        Ok(diffs)
    }
}

/// Both sides of a lane, built, old first, and the cells that the lane has dropped since.
/// None if the revision does not have the lane.
fn plan_both(
    lane: Lane,
    revision: &Revision,
    project: &Project,
    choice: &Choice,
    session: &Session,
) -> Result<Option<([Plan; 2], Vec<Cell>)>> {
    session.progress(&format!("{}: checking out {:.8}", lane.name, revision.commit()), 0, 0);
    let Some(mut old) = revision.checkout(&lane, &project.root)? else { return Ok(None) };
    let committed_rules = old.committed_rules.take();
    let new =
        Checkout { lane, root: project.root.clone(), stands_for: None, committed_rules: None };
    let (mut old, new) = (plan_side(old, choice, session)?, plan_side(new, choice, session)?);
    old.measure_like(&new);
    if grid::shared(&old.cells(), &new.cells()).is_empty() {
        let name = &new.lane.name;
        let advice = "compare with a later revision";
        return Err(Error::BadInput(format!("the two sides of {name} share no cell; {advice}")));
    }
    let dropped = committed_rules.map(|rules| dropped_cells(&rules, &new));
    Ok(Some(([old, new], dropped.unwrap_or_default())))
}

/// The selected cells that the lane had as `committed` and no longer has. A cell lives on if today
/// only adds an axis to it, or drops one that had a single value.
fn dropped_cells(committed: &Rules, today: &Plan) -> Vec<Cell> {
    let is_kept = |axis: &String| {
        committed
            .axes
            .get(axis)
            .is_some_and(|it| it.len() > 1 || today.rules.axes.contains_key(axis))
    };
    let on_kept_axes = |cell: &Cell| {
        let params = cell.params.iter().filter(|(axis, _)| is_kept(axis));
        Cell::new(
            &cell.variant,
            params.map(|(axis, value)| (axis.clone(), value.clone())).collect(),
        )
    };
    let present = today.cells().iter().map(on_kept_axes).collect_vec();
    let present = grid::index(&present);
    // A variant that lists its own cases did so on the old side too, where they were measured.
    let lists_cases =
        |cell: &Cell| today.rules.variants.get(&cell.variant).is_some_and(|it| it.cases.is_some());
    let mut cells = grid::cells(committed, &today.selection);
    cells.retain(|cell| {
        let kept = on_kept_axes(cell);
        !lists_cases(cell) && !present.contains_key(&grid::key(&kept.variant, &kept.params))
    });
    cells
}

fn judged(record: Record, plan: Plan) -> LaneResult {
    let verdicts = judge(&record, &plan.rules, None, Policy::default());
    LaneResult { record, rules: plan.rules, verdicts }
}
