//! Which of the project's functions, if any, an address in native code belongs to.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use addr2line::Loader;

use super::origin::Origin;
use super::tally::Site;

/// Without debug information, only its name shows that a function of an executable is a library's.
const LIBRARY_PREFIXES: [&str; 11] = [
    "core::",
    "alloc::",
    "std::",
    "hashbrown::",
    "evidence_harness::",
    "runtime.",
    "internal/",
    "_",
    "(below main)",
    "memchr::",
    "void std::",
];

pub(super) struct Symbols<'a> {
    top: &'a Path,
    /// None for an object that cannot be read.
    loaders: HashMap<String, Option<Loader>>,
    origins: HashMap<String, Origin>,
}

impl<'a> Symbols<'a> {
    pub fn new(top: &'a Path) -> Self {
        Self { top, loaders: HashMap::new(), origins: HashMap::new() }
    }

    /// The innermost function of the project at this address, counting those that were inlined.
    pub fn site(&mut self, object: &str, symbol: &str, address: u64) -> Option<Site> {
        if !self.may_hold_project_code(object) {
            return None;
        }
        let Self { top, loaders, origins } = self;
        let loader = loaders.entry(object.into()).or_insert_with(|| Loader::new(object).ok());
        let mut frames = loader.as_ref().and_then(|loader| loader.find_frames(address).ok());
        let mut has_source = false;
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            let Some((file, line)) = frame.location.and_then(|it| Some((it.file?, it.line))) else {
                continue;
            };
            has_source = true;
            if let Origin::Project(file) =
                origins.entry(file.into()).or_insert_with(|| Origin::of(file, top))
            {
                let name = frame.function.as_ref().and_then(|name| name.demangle().ok());
                let function = without_closure(name.as_deref().unwrap_or(symbol));
                // A compiler can leave the caller's line on an inlined library function's instruction.
                if is_library_name(&function) && !function.starts_with('_') {
                    continue;
                }
                return Some(Site {
                    function,
                    file: Some(file.as_str().into()),
                    line: line.filter(|it| *it > 0),
                });
            }
        }
        (!has_source && !is_library_name(symbol)).then(|| Site::named(&readable(object, symbol)))
    }

    /// An executable may be built anywhere, but a shared library elsewhere is the system's.
    fn may_hold_project_code(&mut self, object: &str) -> bool {
        let origin =
            self.origins.entry(object.into()).or_insert_with(|| Origin::of(object, self.top));
        matches!(origin, Origin::Project(_))
            || !(file_name(object).contains(".so") || object == "???")
    }
}

fn is_library_name(name: &str) -> bool {
    LIBRARY_PREFIXES.iter().any(|it| name.trim_start_matches(['<', '&']).starts_with(it))
}

/// Callgrind names a function that has no symbol after its address.
pub(super) fn is_nameless(symbol: &str) -> bool {
    symbol.starts_with("0x") || symbol == "???"
}

/// Nameless functions are taken together, since their addresses differ from build to build.
pub(super) fn readable(object: &str, symbol: &str) -> Rc<str> {
    if is_nameless(symbol) {
        return format!("(unnamed code in {})", file_name(object)).into();
    }
    // The C library picks a version for the processor, as in `__memcpy_avx_unaligned_erms`.
    let has_versions =
        |name: &&str| ["mem", "str", "wcs", "wmem"].iter().any(|it| name.starts_with(it));
    let picked = symbol.strip_prefix("__").and_then(|it| it.split('_').next()).filter(has_versions);
    without_closure(picked.unwrap_or_else(|| symbol.split('@').next().unwrap_or(symbol)))
}

pub(super) fn file_name(object: &str) -> &str {
    object.rsplit('/').next().unwrap_or(object)
}

/// A Rust closure belongs to the function that holds it.
fn without_closure(name: &str) -> Rc<str> {
    name.split("::{{closure}}").next().unwrap_or(name).into()
}
