//! The weekly look at what is really on disk. It reads names, and opens no session.

use std::collections::HashSet;
use std::io::Result;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;

use crate::ports::{Ports, Sessions};
use crate::{Inventory, Record, State};

const INTERVAL: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(crate) fn run_if_due(
    ports: &Ports,
    roots: &[PathBuf],
    inventory: &mut Inventory,
) -> Result<()> {
    let now = ports.clock.now();
    // A time in the future is as invalid as one that cannot be read.
    let age = inventory.maintained_at().map(|then| now.duration_since(then));
    if age.is_some_and(|age| (SignedDuration::ZERO..INTERVAL).contains(&age)) {
        return Ok(());
    }
    inventory.load_whole()?;
    let (mut listed, mut seen) = (Vec::new(), HashSet::new());
    for root in roots {
        let listing = ports
            .sessions
            .resolve(root)
            .and_then(|root| Ok((files_under(&*ports.sessions, &root)?, root)));
        if let Ok((files, root)) = listing {
            seen.extend(files);
            listed.push(root);
        }
    }
    let all_listed = listed.len() == roots.len();
    let is_missing =
        |path: &&String| match listed.iter().any(|root| Path::new(path).starts_with(root)) {
            true => !seen.contains(*path),
            // It may belong to a root that failed to list, whose records are kept.
            false => all_listed && matches!(ports.sessions.stat(Path::new(path)), Ok(None)),
        };
    let missing: Vec<String> = inventory.records().keys().filter(is_missing).cloned().collect();
    for path in missing {
        if !ports.state.is_leased(&path)? {
            inventory.remove(&path);
        }
    }
    for path in seen.iter().filter(|path| is_session(path)) {
        if !inventory.records().contains_key(path) && !ports.state.is_leased(path)? {
            inventory.set(path, Record::new(State::Pending, now));
        }
    }
    if all_listed {
        inventory.set_maintained_at(now);
    }
    Ok(())
}

pub(crate) fn is_session(path: &str) -> bool {
    path.ends_with(".jsonl")
}

pub(crate) fn files_under(sessions: &dyn Sessions, root: &Path) -> Result<Vec<String>> {
    let (mut files, mut folders) = (Vec::new(), vec![root.to_path_buf()]);
    while let Some(folder) = folders.pop() {
        for entry in sessions.list(&folder)? {
            if entry.is_folder {
                folders.push(entry.path);
            } else {
                files.extend(entry.path.into_os_string().into_string());
            }
        }
    }
    Ok(files)
}
