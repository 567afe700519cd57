//! Whether today's lane folder is laid over the old one, and whether the two sides can differ at
//! all. A wrong guess here would call a regression `same`, so doubt is refused.

use std::path::{Path, PathBuf};

use evidence_model::lane::{Lane, Subject, Template};
use evidence_model::words::some_of;
use evidence_model::{Error, Result};
use itertools::Itertools;

use super::git::ProjectAtCommit;
use crate::lane_file::LANE_FILE;

/// Programs that find the project from the folder that they start in.
const PROJECT_TOOLS: [&str; 14] = [
    "make", "just", "cargo", "go", "npm", "npx", "pnpm", "yarn", "uv", "poetry", "pytest",
    "gradle", "mvn", "git",
];
/// How a lane's files reach code outside their folder.
const WAYS_OUT: [&str; 6] = ["{root}", "../", "\"..\"", "'..'", ".parent", "dirname"];

/// The files to lay over the old tree; None where the lane is itself the code under test.
pub(super) fn choose(
    revision: &ProjectAtCommit,
    file: &Lane,
    folder: &Path,
) -> Result<Option<Vec<PathBuf>>> {
    let (repository, under_test) = (&revision.repository, file.compare.under_test);
    if under_test == Some(true) {
        return Ok(None);
    }
    let (changed, edited) = repository.changes(&revision.commit, folder)?;
    let reaches_out = |path: &PathBuf| {
        let text = std::fs::read_to_string(repository.top.join(path)).unwrap_or_default();
        text.lines()
            .filter(|line| !line.starts_with("#:schema"))
            .any(|line| WAYS_OUT.iter().any(|way| line.contains(way)))
    };
    let edited: Vec<_> = edited.iter().filter(|path| !path.ends_with(LANE_FILE)).collect();
    if under_test.is_none() && !edited.is_empty() {
        if !repository.files(folder)?.iter().any(reaches_out) {
            return Ok(None);
        }
        let is_code = |path: &PathBuf| {
            !path.starts_with(folder) && !path.starts_with(revision.prefix.join("results"))
        };
        if !repository.changes(&revision.commit, Path::new("."))?.0.iter().any(is_code) {
            return Err(Error::BadInput(format!(
                "only lanes/{} has changed, so with today's lane laid over the old one both sides would be the \
                 very same files; in its [compare] table set `under_test = true` if the lane holds the code \
                 under test, or `false` if it only measures",
                file.name
            )));
        }
        eprintln!(
            "Both sides run today's {}. If that is code under test, set `under_test = true` in [compare].",
            some_of(edited.iter().map(|path| path.display()), 3)
        );
    }
    Ok(Some(changed))
}

/// Refuses a variant that runs one installed program on both sides, or names today's tree outright.
pub(super) fn ensure_depends_on_tree(file: &Lane, root: &Path) -> Result<()> {
    for (name, variant) in &file.variants {
        let service =
            variant.service.iter().flat_map(|it| [&it.command].into_iter().chain(&it.ready));
        let hooks = service.chain(&variant.setup).chain(&variant.prepare);
        let stdin = match &variant.subject {
            Subject::Command(command) => command.stdin.as_ref(),
            Subject::Worker(_) => None,
        };
        let words = hooks.chain([variant.subject.program()]).flat_map(|it| it.templates());
        let texts = words.chain(stdin).chain(variant.env.iter().map(|(_, value)| value));
        let text = texts.map(Template::unfilled).join(";");
        let is_in_tree = |word: &str| {
            let module = word.split('.').next().unwrap_or_default();
            let names = [word.to_string(), module.into(), format!("{module}.py")];
            PROJECT_TOOLS.contains(&word)
                || names.iter().any(|it| {
                    !it.is_empty() && !it.starts_with('/') && file.start_folder().join(it).exists()
                })
        };
        let mut words = text
            .split(|c: char| "\"'=:;|&<>()\\".contains(c))
            .flat_map(|part| part.split(' ').chain([part]));
        let builds =
            file.build.is_some() || variant.build.is_some() || file.compare.build.is_some();
        let depends = file.compare.under_test.is_some()
            || builds
            || text.contains("{root}")
            || words.any(is_in_tree);
        if file.is_built_in || !depends || names_path(&text, &root.to_string_lossy()) {
            return Err(Error::BadInput(format!(
                "both sides of {} would run the very same program and files for `{name}`; start a program from \
                 the tree, by a relative path or through {{root}}",
                file.name
            )));
        }
    }
    Ok(())
}

/// Whether `text` holds `path` whole or as the start of a longer one, and not as the end of one.
fn names_path(text: &str, path: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || "_-.}".contains(c);
    text.match_indices(path).any(|(at, _)| {
        !text[..at].ends_with(in_name) && !text[at + path.len()..].starts_with(in_name)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_path_that_starts_at_the_root_names_it() {
        let texts = ["A=/app", "/x:/app/bin", "{root}/app", "/usr/app/x", "/apple"];
        assert_eq!(
            texts.map(|it| super::names_path(it, "/app")),
            [true, true, false, false, false]
        );
    }
}
