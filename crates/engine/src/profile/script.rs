//! The call trees that the Python and Node hooks write.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use evidence_model::{Profile, ProfileKind};

use super::origin::Origin;
use super::tally::{Site, Tally};

/// The index of its parent, its function, file and first line, and its own time in nanoseconds.
type Row = (Option<usize>, String, String, u32, f64);

/// To whom a node's time goes.
#[derive(Clone, Default)]
struct Charge {
    owner: Option<Site>,
    /// The innermost function of an installed package, or else the runtime's outermost one.
    inside: Option<Site>,
    is_harness: bool,
}

/// Divides `total` among the functions that ran in `regions` regions. None if no process wrote a tree with any time in it.
pub(crate) fn of_scripts(
    folder: &Path,
    top: &Path,
    kind: ProfileKind,
    total: f64,
    regions: usize,
) -> Option<Profile> {
    let (mut tally, mut origins) = (Tally::default(), HashMap::new());
    // A process that was killed while it wrote leaves half a file.
    let files = folder.read_dir().ok()?.flatten().flat_map(|it| std::fs::read(it.path()));
    for rows in files.flat_map(|text| serde_json::from_slice::<Vec<Row>>(&text)) {
        let mut charges: Vec<Charge> = Vec::with_capacity(rows.len());
        for (parent, name, file, line, ns) in rows {
            let origin = origins.entry(file).or_insert_with_key(|file| Origin::of(file, top));
            let caller = parent.and_then(|parent| charges.get(parent)).cloned().unwrap_or_default();
            let charge = called_from(caller, &name, origin, line);
            if ns > 0.0 && !charge.is_harness {
                tally.total += ns;
                match (&charge.owner, &charge.inside) {
                    (Some(owner), inside) => {
                        tally.charge(owner, inside.as_ref().map(describe).as_ref(), ns)
                    }
                    (None, Some(inside)) => tally.charge(inside, None, ns),
                    (None, None) => {}
                }
            }
            charges.push(charge);
        }
    }
    let profiled_ns = Some((tally.total / regions as f64) as u64);
    Some(Profile { profiled_ns, ..tally.into_profile(kind, total) })
        .filter(|profile| !profile.functions.is_empty())
}

fn called_from(caller: Charge, name: &str, origin: &Origin, line: u32) -> Charge {
    let site =
        |file: &str| Site { function: name.into(), file: Some(file.into()), line: Some(line) };
    match origin {
        Origin::Harness => Charge { is_harness: true, ..Charge::default() },
        Origin::Project(file) => {
            // A callback without a name is taken as part of the function that passed it on.
            let is_callback = name.starts_with('<') && name != "<module>";
            let holder = caller.owner.filter(|it| is_callback && it.file.as_deref() == Some(file));
            Charge { owner: holder.or_else(|| Some(site(file))), ..Charge::default() }
        }
        Origin::Library(file) => Charge { inside: Some(site(file)), is_harness: false, ..caller },
        Origin::Runtime if name.is_empty() => caller,
        Origin::Runtime => {
            Charge { inside: caller.inside.or_else(|| Some(Site::named(name))), ..caller }
        }
    }
}

fn describe(site: &Site) -> Rc<str> {
    site.file
        .as_ref()
        .map_or(site.function.clone(), |file| format!("{} ({file})", site.function).into())
}
