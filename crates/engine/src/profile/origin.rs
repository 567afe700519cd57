//! Whose code a source file holds.

use std::path::Path;

/// A folder with one of these names holds other people's code, even inside the project.
const LIBRARY_FOLDERS: [&str; 6] = [
    "/site-packages/",
    "/dist-packages/",
    "/node_modules/",
    "/registry/src/",
    "/pkg/mod/",
    "/vendor/",
];
const WORKER_LIBRARIES: [&str; 2] = ["/evidence_lane.", "/evidence-harness"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    /// With the path from the project's top.
    Project(String),
    /// An installed package, with the path from the folder that holds such packages.
    Library(String),
    /// One of our own worker libraries.
    Harness,
    /// A standard library, or anything else.
    Runtime,
}

impl Origin {
    /// `top` is the canonical top folder of the tree that is measured.
    pub fn of(file: &str, top: &Path) -> Self {
        // A compiler that was told to hide the build's folder leaves a relative path.
        let real = top.join(file).canonicalize().ok().filter(|it| it.is_file());
        let own = real.as_ref().and_then(|real| real.strip_prefix(top).ok());
        let path = own.map_or(file.into(), |own| format!("/{}", own.display()));
        let in_library = LIBRARY_FOLDERS.iter().filter_map(|it| Some(path.rsplit_once(it)?.1));
        match in_library.min_by_key(|rest| rest.len()) {
            _ if WORKER_LIBRARIES.iter().any(|name| path.contains(name) || file.contains(name)) => {
                Self::Harness
            }
            Some(rest) => Self::Library(without_registry(rest).into()),
            None if own.is_some() && !path.contains("/lib/python3") => {
                Self::Project(path[1..].into())
            }
            None => Self::Runtime,
        }
    }
}

/// Cargo keeps each registry's crates in a folder named after its host and a hash.
fn without_registry(path: &str) -> &str {
    let is_registry = |folder: &str| {
        folder
            .rsplit_once('-')
            .is_some_and(|(_, hash)| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
    };
    path.split_once('/').filter(|(folder, _)| is_registry(folder)).map_or(path, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_inside_the_project_are_not_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap().join("vendor/shop");
        let library = |path: &str| Origin::Library(path.into());
        for (file, origin) in [
            ("app/views.py", Origin::Project("app/views.py".into())),
            (".venv/lib/python3.11/site-packages/django/db.py", library("django/db.py")),
            (".conda/lib/python3.11/json/decoder.py", Origin::Runtime),
            ("node_modules/a/node_modules/b/index.js", library("b/index.js")),
            (
                ".cargo/registry/src/host-0123456789abcdef/itoa-1.0/lib.rs",
                library("itoa-1.0/lib.rs"),
            ),
            ("lanes/demo/evidence_lane.py", Origin::Harness),
        ] {
            let path = top.join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, []).unwrap();
            assert_eq!(
                [path.to_str().unwrap(), file].map(|it| Origin::of(it, &top)),
                [origin.clone(), origin]
            );
        }
        assert_eq!(Origin::of("<frozen os>", &top), Origin::Runtime);
    }
}
