//! Refusing a lane whose two sides cannot differ, since it would pass whatever had changed.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use evidence_model::lane::{Lane, ROOT, Template, Variant};
use evidence_model::{Error, Result};

use super::lane_text::{builds, names_path, programs, templates, text};

/// Programs that find the project from the folder that they start in.
const PROJECT_TOOLS: [&str; 14] = [
    "make", "just", "cargo", "go", "npm", "npx", "pnpm", "yarn", "uv", "poetry", "pytest",
    "gradle", "mvn", "git",
];

fn refusal(lane: &Lane, cause: &str) -> Error {
    Error::BadInput(format!(
        "both sides of {} would run the very same program and files, since {cause}; start a \
         program from the tree, by a relative path or through {{root}}",
        lane.name
    ))
}

pub(super) fn ensure_has_file(lane: &Lane) -> Result<()> {
    match lane.is_built_in {
        true => Err(refusal(lane, "it is built into evidence")),
        false => Ok(()),
    }
}

/// `old` is the lane as the old side will run it, and `tops` are those of the old tree and of the
/// working tree.
pub(super) fn ensure_sides_can_differ(
    old: &Lane,
    today: &Lane,
    root: &Path,
    tops: &[PathBuf; 2],
) -> Result<()> {
    for (name, variant) in &old.variants {
        let Some(todays) = today.variants.get(name) else { continue };
        if names_outright(old, variant, root) {
            let cause = format!("`{name}` names the working tree by its full path");
            return Err(refusal(today, &cause));
        }
        let can_differ = today.compare.under_test.is_some()
            || !templates(variant).eq(templates(todays))
            || builds(old, variant).chain(builds(today, todays)).next().is_some()
            || templates(variant).any(|text| text.uses(ROOT))
            || has_argument_in_tree(today, todays)
            || starts_program_from_tree(variant, tops);
        if !can_differ {
            return Err(refusal(today, &format!("`{name}` names nothing in the tree")));
        }
    }
    Ok(())
}

/// A path that the lane shares between its sides may be written in full.
fn names_outright(lane: &Lane, variant: &Variant, root: &Path) -> bool {
    let text = templates(variant).map(Template::unfilled).collect::<Vec<_>>().join(";");
    let shared = lane.compare.shared.iter().map(|path| root.join(path));
    let text = shared.fold(text, |text, path| text.replace(&*path.to_string_lossy(), ""));
    names_path(&text, &root.to_string_lossy())
}

/// The words of a shell script count too, and so does a path with spaces in it.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| "\"'=:;|&<>()\\".contains(c));
    parts.flat_map(|part| part.split(' ').chain([part])).filter(|word| !word.is_empty())
}

fn has_argument_in_tree(lane: &Lane, variant: &Variant) -> bool {
    let folder = lane.start_folder();
    words(&text(lane, variant)).any(|word| {
        let module = word.split('.').next().unwrap_or_default();
        let names = [word.to_string(), module.into(), format!("{module}.py")];
        let is_there =
            |it: &String| !it.is_empty() && !it.starts_with('/') && folder.join(it).exists();
        PROJECT_TOOLS.contains(&word) || names.iter().any(is_there)
    })
}

/// Whether a program that is named without the tree leads into it all the same, through `PATH` or
/// through an editable install.
fn starts_program_from_tree(variant: &Variant, [old, today]: &[PathBuf; 2]) -> bool {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let find =
        |word: &str| std::env::split_paths(&search).map(|it| it.join(word)).find(|it| it.is_file());
    let mut written = programs(variant).flat_map(|it| it.templates()).map(Template::unfilled);
    written.any(|text| {
        words(&text).filter_map(find).any(|program| {
            let is_in_both = program.strip_prefix(today).is_ok_and(|it| old.join(it).exists());
            is_in_both || python_of(&program).is_some_and(|python| imports_from(&python, today))
        })
    })
}

/// The program itself if it is Python, or the Python that is installed beside a script.
fn python_of(program: &Path) -> Option<PathBuf> {
    let name = program.file_name()?.to_str()?;
    let version = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    if version.is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || c == '.')) {
        return Some(program.into());
    }
    let mut start = [0; 2];
    File::open(program).ok()?.read_exact(&mut start).ok()?;
    let beside = program.canonicalize().ok()?.with_file_name("python3");
    (&start == b"#!").then(|| if beside.exists() { beside } else { "python3".into() })
}

/// Whether `tree` is on that Python's search path, or one of its import hooks names `tree`.
fn imports_from(python: &Path, tree: &Path) -> bool {
    let mut command = Command::new(python);
    command.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let Ok(listed) = command.output() else { return false };
    let names_tree = |file: fs::DirEntry| {
        let name = file.file_name().to_string_lossy().into_owned();
        let is_hook = name.ends_with(".pth") || (name.starts_with('_') && name.ends_with(".py"));
        let read = is_hook.then(|| fs::read_to_string(file.path()).unwrap_or_default());
        read.is_some_and(|text| names_path(&text, &tree.to_string_lossy()))
    };
    String::from_utf8_lossy(&listed.stdout).lines().map(Path::new).any(|entry| {
        match entry.ends_with("site-packages") || entry.ends_with("dist-packages") {
            true => entry.read_dir().into_iter().flatten().flatten().any(names_tree),
            false => entry.canonicalize().is_ok_and(|it| it.starts_with(tree)),
        }
    })
}
