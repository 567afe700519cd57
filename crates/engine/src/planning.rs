//! Making a plan: running a lane's builds, then asking its subjects what they add to it.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use evidence_harness::Typed;
use evidence_model::lane::{Checkout, Choice, CommandLine, Lane, Variables};
use evidence_model::metric::catalogue::needs_instructions;
use evidence_model::rules::{TableRules, validate};
use evidence_model::{Cell, Error, Problem, Result, Rules, grid};
use evidence_process::{Fault, Job, Step, can_observe};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::plan::Plan;
use crate::scrub::Scrubber;
use crate::session::Session;
use crate::side::Side;
use crate::subject::{self, Description};
use crate::workspace::Workspace;
use crate::{audit, axis_values, valgrind};

/// A lane of the project that the session is in.
pub fn plan(lane: Lane, choice: &Choice, session: &Session) -> Result<Plan> {
    complete(unbuilt(lane, choice, &session.root)?, None, choice, session)
}

/// One side of a comparison, to which the lane's `[compare]` settings apply.
pub fn plan_side(checkout: Checkout, choice: &Choice, session: &Session) -> Result<Plan> {
    let Checkout { lane, root, stands_for, .. } = checkout;
    let compare = lane.compare.clone();
    let side = Side::prepare(stands_for.clone(), &root, session)?;
    let mut plan = Plan { stands_for, ..unbuilt(lane, choice, &root)? };
    plan.scrubber.hide_path(&side.hook_folder, "{python hook}");
    plan.side = Some(side);
    plan.evidence = compare.evidence.map_or(plan.evidence, |own| root.join(own));
    complete(plan, compare.build.as_ref(), choice, session)
}

/// Today's rules, for judging a saved result. The lane is built only if a subject may add some.
pub fn rules_of(lane: Lane, session: &Session) -> Result<Rules> {
    if !lane.variants.values().any(|variant| subject::describes_itself(&variant.subject)) {
        return Ok(lane.rules);
    }
    let plan = plan(lane, &Choice::default(), session)?;
    plan.broken.into_values().next().map_or(Ok(plan.rules), |fault| Err(fault.into()))
}

fn unbuilt(lane: Lane, choice: &Choice, root: &Path) -> Result<Plan> {
    let selection = choice.selection(&lane);
    let variables = lane.variants.values().flat_map(|variant| &variant.env);
    let variables = variables.map(|(name, value)| (name.clone(), value.unfilled()));
    Ok(Plan {
        rules: Rules {
            instructions: lane.rules.instructions || choice.instructions,
            ..lane.rules.clone()
        },
        typed: Typed {
            axes: selection.axes.keys().cloned().collect(),
            folder: choice.folder.clone(),
        },
        scrubber: Scrubber::for_paths(root).with_environment(variables),
        accepted: None,
        root: root.into(),
        evidence: std::env::current_exe()?,
        stands_for: None,
        side: None,
        broken: HashMap::new(),
        with_hooks: Default::default(),
        real_paths: Default::default(),
        selection,
        lane,
    })
}

fn complete(
    mut plan: Plan,
    first_build: Option<&CommandLine>,
    choice: &Choice,
    session: &Session,
) -> Result<Plan> {
    for (variant, fault) in build(&plan, first_build, session)? {
        mark_broken(&mut plan, variant, fault)?;
    }
    consult_subjects(&mut plan, session)?;
    axis_values::refuse_lookalikes(&plan)?;
    plan.rules.gates.retain(|_, gate| !gate.if_observable || can_see(&gate.metric));
    plan.rules.gates.extend(choice.gates.clone());
    first_cells(&plan)?;
    Ok(plan)
}

fn can_see(metric: &str) -> bool {
    if needs_instructions(metric) { valgrind::is_installed() } else { can_observe() }
}

/// The first selected cell of each variant.
fn first_cells(plan: &Plan) -> Result<Vec<Cell>> {
    let cells = plan.cells();
    if cells.is_empty() {
        return Err(Error::BadInput(format!(
            "the selection matches no cell of {}; look at each `where` in its lane file",
            plan.lane.name
        )));
    }
    Ok(cells.into_iter().unique_by(|cell| cell.variant.clone()).collect())
}

/// Runs each distinct build once, and returns the variants for which one failed.
fn build(
    plan: &Plan,
    first: Option<&CommandLine>,
    session: &Session,
) -> Result<Vec<(String, Fault)>> {
    let lane = &plan.lane;
    let mut outcomes: HashMap<_, Option<Fault>> = HashMap::new();
    let mut broken = Vec::new();
    for cell in first_cells(plan)? {
        let variant = plan.variant(&cell);
        let builds = [
            (first, &lane.env),
            (lane.build.as_ref(), &lane.env),
            (variant.build.as_ref(), &variant.env),
        ];
        for (program, env) in builds {
            let Some(program) = program else { continue };
            let job = build_job(plan, program, env, session)?;
            let outcome = match outcomes.entry((job.words.clone(), job.env.clone())) {
                Entry::Occupied(earlier) => earlier.into_mut(),
                Entry::Vacant(first) => {
                    session.progress(&format!("{}: building", lane.name), 0, 0);
                    let built = audit::run_build(&job, variant, plan, session)?;
                    first.insert(built.err().map(|fault| fault.of("the build")))
                }
            };
            if let Some(fault) = outcome {
                broken.push((cell.variant.clone(), fault.clone()));
                break;
            }
        }
    }
    Ok(broken)
}

fn build_job(plan: &Plan, program: &CommandLine, env: &Variables, session: &Session) -> Step<Job> {
    let values = plan.placeholders(session);
    Ok(Job {
        words: program.words(&values).map_err(Fault::BadInput)?,
        env: plan.environment(env, &values, session),
        folder: plan.lane.start_folder(),
        ..Job::default()
    })
}

fn consult_subjects(plan: &mut Plan, session: &Session) -> Result<()> {
    let mut descriptions = HashMap::new();
    for cell in first_cells(plan)? {
        let variant = plan.variant(&cell);
        if !subject::describes_itself(&variant.subject) || plan.broken.contains_key(&cell.variant) {
            continue;
        }
        // Variants that start the same program in the same way get the same description.
        let identity = (variant.subject.clone(), variant.env.clone());
        let description = descriptions.entry(identity).or_insert_with(|| {
            let workspace = Workspace::empty(plan, session)?;
            let axes = grid::selected_axes(&plan.rules, &plan.selection);
            subject::describe(&workspace.context(plan, &cell, session)?, axes)
        });
        match description.clone() {
            Ok(description) => merge(plan, &cell.variant, description)?,
            Err(fault) => mark_broken(plan, cell.variant, fault)?,
        }
    }
    Ok(())
}

fn merge(plan: &mut Plan, variant: &str, description: Description) -> Result<()> {
    let Description { axes, cases, gates, tables, wants_hooks } = description;
    plan.with_hooks.extend(wants_hooks.then(|| variant.into()));
    let Plan { lane, rules, selection, .. } = plan;
    let refuse =
        |it: Problem| Error::BadInput(format!("the worker of {}: {}", lane.name, it.message));
    let current = grid::selected_axes(rules, selection);
    let changed =
        axes.into_iter().filter(|(axis, values)| current.get(axis).is_some_and(|it| it != values));
    for (axis, values) in changed {
        // `[check]` was written for the lane's own values, so it stays only if it leaves some.
        if !values.iter().any(|value| selection.filter.allows(&axis, value)) {
            selection.filter.0.shift_remove(&axis);
        }
        selection.axes.insert(axis, values);
    }
    validate::axes(&grid::selected_axes(rules, selection), lane.variants.len()).map_err(refuse)?;
    if let Some(mut cases) = cases {
        validate::cases(&cases, rules).map_err(refuse)?;
        for case in &mut cases {
            case.sort_by_cached_key(|axis, _| rules.axes.get_index_of(axis));
        }
        rules.variants[variant].cases = Some(cases);
    }
    if plan.stands_for.is_some() {
        // The old side is measured by today's gates and tables; see `Plan::measure_like`.
        return Ok(());
    }
    let tables: TableRules = tables.into_iter().map(|(name, table)| (name, table.into())).collect();
    gates.values().try_for_each(|gate| validate::gate(gate, rules)).map_err(refuse)?;
    tables.values().try_for_each(validate::columns).map_err(refuse)?;
    merge_named(lane, "gates", &lane.rules.gates, &mut rules.gates, gates)?;
    merge_named(lane, "tables", &lane.rules.tables, &mut rules.tables, tables)
}

/// Several variants may run one worker, so only a clash, or a repeat of the file, is an error.
fn merge_named<T: PartialEq>(
    lane: &Lane,
    section: &str,
    in_file: &IndexMap<String, T>,
    merged: &mut IndexMap<String, T>,
    from_worker: IndexMap<String, T>,
) -> Result<()> {
    for (name, item) in from_worker {
        if in_file.contains_key(&name) || merged.get(&name).is_some_and(|earlier| *earlier != item)
        {
            let message =
                format!("a worker also has `{name}` among its {section}; rename one of them");
            return Err(lane.source.blame(&Problem::at(&[section, &name], message)));
        }
        merged.insert(name, item);
    }
    Ok(())
}

/// A broken variant leaves the others running, unless its fault ends the whole command.
fn mark_broken(plan: &mut Plan, variant: String, fault: Fault) -> Result<()> {
    if matches!(fault, Fault::BadInput(_) | Fault::Interrupted) {
        return Err(fault.into());
    }
    plan.broken.insert(variant, fault);
    Ok(())
}
