//! The text of a connection's prepared statements, in bounded memory.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

const MOST_STATEMENTS: usize = 100_000;
const MOST_BYTES: usize = 64 << 20;

/// Past its limits it keeps no further statement. Those are still counted, without their text.
#[derive(Default)]
pub(super) struct Prepared<Name> {
    texts: HashMap<Name, Arc<str>>,
    bytes: usize,
}

impl<Name: Eq + Hash> Prepared<Name> {
    pub fn insert(&mut self, name: Name, text: Arc<str>) {
        self.remove(&name);
        if self.texts.len() < MOST_STATEMENTS && self.bytes + text.len() <= MOST_BYTES {
            self.bytes += text.len();
            self.texts.insert(name, text);
        }
    }

    pub fn get(&self, name: &Name) -> Option<&Arc<str>> {
        self.texts.get(name)
    }

    pub fn remove(&mut self, name: &Name) -> Option<Arc<str>> {
        self.texts.remove(name).inspect(|text| self.bytes -= text.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_never_closes_its_statements_cannot_fill_the_memory() {
        let (mut prepared, text) = (Prepared::default(), Arc::<str>::from("x".repeat(1 << 20)));
        (0..100).for_each(|name| prepared.insert(name, text.clone()));
        assert!(prepared.get(&63).is_some() && prepared.get(&64).is_none());
        prepared.remove(&0);
        prepared.insert(64, text);
        assert!(prepared.get(&64).is_some());
    }
}
