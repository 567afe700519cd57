//! This crate as files, so that `evidence init` can copy it beside a new lane.

macro_rules! sources {
    ($($path:literal),*) => { [$((concat!("src/", $path), include_str!($path))),*] };
}

/// Each file's path in the package, and its text.
pub fn files() -> Vec<(&'static str, &'static str)> {
    let code = sources![
        "allocator.rs",
        "case.rs",
        "count.rs",
        "criterion.rs",
        "error.rs",
        "lane.rs",
        "lib.rs",
        "memory.rs",
        "protocol.rs",
        "recorder.rs",
        "sources.rs",
        "spec/call.rs",
        "spec/filter.rs",
        "spec/gate.rs",
        "spec/mod.rs",
        "spec/table.rs",
        "spec/value.rs",
        "sql.rs",
        "sqlite.rs",
        "worker.rs"
    ];
    let manifest = include_str!("../standalone.toml.tmpl");
    [("Cargo.toml", manifest), ("standalone.toml.tmpl", manifest)].into_iter().chain(code).collect()
}
