//! Adding up costs by function.

use std::collections::HashMap;
use std::rc::Rc;

use evidence_model::{FunctionCost, Profile, ProfileKind};
use itertools::Itertools;

const MOST_FUNCTIONS: usize = 200;
const MOST_INSIDE: usize = 4;
/// A C++ or Rust name can have thousands of characters.
const MOST_CHARACTERS: usize = 120;

/// A place in a function to which cost is charged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub function: Rc<str>,
    pub file: Option<Rc<str>>,
    pub line: Option<u32>,
}

impl Site {
    pub fn named(function: &str) -> Self {
        Self { function: function.into(), file: None, line: None }
    }
}

#[derive(Default)]
struct Costs {
    total: f64,
    by_line: HashMap<u32, f64>,
    inside: HashMap<Rc<str>, f64>,
}

#[derive(Default)]
pub(super) struct Tally {
    /// Also what was charged to no function.
    pub total: f64,
    functions: HashMap<Site, Costs>,
}

impl Tally {
    /// `inside` is the library function in which the cost arose, if it did not at `site` itself.
    pub fn charge(&mut self, site: &Site, inside: Option<&Rc<str>>, cost: f64) {
        let costs = self.functions.entry(Site { line: None, ..site.clone() }).or_default();
        costs.total += cost;
        site.line.inspect(|line| *costs.by_line.entry(*line).or_default() += cost);
        inside.inspect(|name| *costs.inside.entry(Rc::clone(name)).or_default() += cost);
    }

    /// Scaled so that the costs add up to `total`. Each function gets its costliest line.
    pub fn into_profile(self, kind: ProfileKind, total: f64) -> Profile {
        let scaled = |cost: f64| (cost * total / self.total).round() as u64;
        let functions = self.functions.into_iter().map(|(site, costs)| {
            let inside =
                costs.inside.into_iter().map(|(name, cost)| (shorten(&name), scaled(cost)));
            let lines = costs.by_line.into_iter().sorted_by_key(|(line, _)| *line).rev();
            FunctionCost {
                name: shorten(&site.function),
                file: site.file.map(|file| file.to_string()),
                line: lines.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(line, _)| line),
                cost: scaled(costs.total),
                inside: inside
                    .k_largest_by_key(MOST_INSIDE, |(name, cost)| (*cost, name.clone()))
                    .collect(),
            }
        });
        let costliest = functions
            .filter(|it| it.cost > 0)
            .k_largest_by_key(MOST_FUNCTIONS, |it| (it.cost, it.name.clone()));
        Profile {
            kind,
            total: total.round() as u64,
            functions: costliest.collect(),
            ..Profile::default()
        }
    }
}

fn shorten(name: &str) -> String {
    match name.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}
