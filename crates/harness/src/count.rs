use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One counter's value in one region, and the part of it that has labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub total: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, u64>,
}

pub type Counts = BTreeMap<String, Count>;

impl Count {
    pub fn add(&mut self, label: Option<&str>, amount: u64) {
        self.total = self.total.saturating_add(amount);
        if let Some(label) = label.filter(|_| amount > 0) {
            match self.labels.get_mut(label) {
                Some(count) => *count = count.saturating_add(amount),
                None => drop(self.labels.insert(label.into(), amount)),
            }
        }
    }
}
