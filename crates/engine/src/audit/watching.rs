//! Runs work of the old side while the working tree is watched, and judges what it touched.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use evidence_model::lane::Variant;
use evidence_model::words::some_of;
use evidence_model::{Error, Result};
use evidence_observe::Watch;
use evidence_process::{Fault, Job, Step, can_observe, run_once, scratch};

use super::stray_files::Trees;
use crate::plan::Plan;
use crate::session::Session;

/// Runs a build. On the old side it is watched, and if it fails so, it is run again unwatched,
/// because tracing rules out sudo and sanitizers.
pub(crate) fn run_build(
    job: &Job,
    variant: &Variant,
    plan: &Plan,
    session: &Session,
) -> Result<Step<()>> {
    let run = |watch| run_once(&Job { watch, ..job.clone() }, plan.lane.build_timeout).map(drop);
    Ok(match watched(variant, plan, session, |watch| run(Some(watch)))? {
        None => run(None),
        Some(Ok(())) => Ok(()),
        Some(Err(_)) => run(None).inspect(|()| say_unchecked(plan, "its build fails when traced")),
    })
}

/// Does `work` under a watch, and fails if it used a changed file of the working tree. Returns how
/// the work ended, or None without doing it if this is not an old side or it cannot be traced.
pub(super) fn watched(
    variant: &Variant,
    plan: &Plan,
    session: &Session,
    work: impl FnOnce(Watch) -> Step<()>,
) -> Result<Option<Step<()>>> {
    let Some([old, today]) = &plan.stands_for else { return Ok(None) };
    if variant.observe == Some(false) {
        say_unchecked(plan, "it has `observe = false`");
        return Ok(None);
    }
    if !can_observe() {
        say_unchecked(plan, "programs cannot be traced here");
        return Ok(None);
    }
    let (folder, _) = session.new_folder()?;
    let watch = Watch::new(today.canonicalize()?, folder.join("touched"))?;
    let outcome = work(watch.clone());
    let touched = watch.touched()?;
    let shared = plan.lane.compare.shared.iter().map(|path| session.root.join(path));
    let own = [old.as_path(), folder.parent().unwrap_or(&folder), &plan.evidence].map(Into::into);
    let exempt = shared.chain(own).filter_map(|path| path.canonicalize().ok()).collect();
    let strays = Trees { old, today: &watch.folder, exempt }.stray_files(&touched);
    if !strays.is_empty() {
        // A step may have copied today's code into the old tree, where the next comparison would
        // find it already built and see nothing wrong.
        scratch::remove(old);
        return Err(refusal(plan, strays.iter().map(|it| shown(it, &session.root))));
    }
    touched.gap.inspect(|reason| say_unchecked(plan, reason));
    match outcome {
        Err(Fault::Interrupted) => Err(Error::Interrupted),
        other => Ok(Some(other)),
    }
}

/// As `shared` would name it: relative to the project's root.
fn shown(file: &Path, root: &Path) -> String {
    let mut ancestors = root.ancestors().enumerate();
    let relative = ancestors.find_map(|(steps, folder)| {
        Some(format!("{}{}", "../".repeat(steps), file.strip_prefix(folder).ok()?.display()))
    });
    relative.unwrap_or_else(|| file.display().to_string())
}

fn refusal(plan: &Plan, files: impl Iterator<Item = String>) -> Error {
    Error::Unmeasured(format!(
        "the old side of {} used the working tree's {}, which the old revision lacks or has with \
         other contents, so both sides would measure today's code. Reach the code by a relative \
         path or through {{root}}, and let `build` make what is not committed. If both sides are \
         meant to use a file, list it or its folder under `shared` in the lane's [compare] table",
        plan.lane.name,
        some_of(files, 5)
    ))
}

/// Says so once for each lane.
pub(super) fn say_unchecked(plan: &Plan, reason: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let lane = &plan.lane.name;
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(lane.clone()) {
        eprintln!(
            "Could not check that the old side of {lane} keeps out of the working tree: {reason}."
        );
    }
}
