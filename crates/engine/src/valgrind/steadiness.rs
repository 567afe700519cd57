//! The variables and flags that make a runtime run the same instructions every time. Valgrind
//! itself lays out the address space in the same way for each run.

use std::env::{var, var_os};
use std::path::Path;

use super::settings::{FIXED_SEEDS, Settings};

/// Each is set unless the user has chosen a value.
const DEFAULTS: [(&str, &str); 5] = [
    ("PYTHONHASHSEED", "0"),
    ("PERL_HASH_SEED", "0"),
    // Idle threads of these runtimes spin for a time, and there is one for each core.
    ("GOMAXPROCS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("OMP_WAIT_POLICY", "PASSIVE"),
];

/// Go preempts with a signal at timed moments, which also upsets Callgrind. Its concurrent collector
/// does an amount of work that depends on timing.
const GO_DEBUG: &str = "asyncpreemptoff=1,gcstoptheworld=1";

const NODE_FLAGS: [&str; 7] = [
    "--predictable",
    "--predictable-gc-schedule",
    "--hash-seed=1",
    "--random-seed=1",
    // V8 copies its built-in code, or does not, depending on where a random mapping landed.
    "--no-short-builtin-calls",
    // The worker helper collects garbage before each region, which must not discard bytecode.
    "--expose-gc",
    "--no-flush-bytecode",
];
const NODE_WITHOUT_JIT: [&str; 3] = ["--no-opt", "--no-maglev", "--no-sparkplug"];

pub(super) fn variables(folder: &Path) -> Vec<(&'static str, String)> {
    let unset = DEFAULTS.into_iter().filter(|(name, _)| var_os(name).is_none());
    // The library is found by its name, since `LD_PRELOAD` cannot hold a path with a space.
    let lists = [
        ("GODEBUG", ",", GO_DEBUG),
        ("LD_PRELOAD", ":", FIXED_SEEDS),
        ("LD_LIBRARY_PATH", ":", &*folder.to_string_lossy()),
    ]
    .map(|(name, separator, ours)| match var(name).unwrap_or_default() {
        theirs if theirs.is_empty() => (name, ours.into()),
        theirs if theirs.contains(ours) => (name, theirs),
        theirs => (name, [&theirs, ours].join(separator)),
    });
    unset.map(|(name, value)| (name, value.into())).chain(lists).collect()
}

/// The arguments that go first on the command line of the program with this name. `NODE_OPTIONS`
/// does not accept them.
pub(super) fn flags(program: &str, settings: Settings) -> Vec<&'static str> {
    if !matches!(program, "node" | "nodejs") {
        return Vec::new();
    }
    NODE_FLAGS
        .into_iter()
        .chain(NODE_WITHOUT_JIT.into_iter().filter(|_| !settings.allows_jit))
        .collect()
}
