//! Catches a filter whose `under` is misspelt or out of date, which would count zero for ever.
//!
//! One cell cannot tell that from a true zero, as when the fixed variant never makes the temporary
//! folder. So the path must have existed, or have been tried, in any one cell of the lane.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use evidence_harness::{Params, Value};
use evidence_model::lane::Template;

/// The filters' paths that some cell has shown to be real. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct RealPaths(Arc<Mutex<HashSet<FilterPath>>>);

/// A path as the lane file has it, with the values of the axes that it names. It is the same in
/// cells that differ only in their scratch folder.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FilterPath(String, Vec<Value>);

impl FilterPath {
    pub fn of(under: &Template, params: &Params) -> Self {
        let named = params.iter().filter(|(axis, _)| under.uses(axis));
        Self(under.unfilled(), named.map(|(_, value)| value.clone()).collect())
    }
}

impl RealPaths {
    pub fn add(&self, path: FilterPath) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(path);
    }

    pub fn contains(&self, path: &FilterPath) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(path)
    }
}
