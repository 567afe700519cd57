//! Charging the instructions in Callgrind's reports to the project's functions.
//!
//! Callgrind keeps no stacks, only the cost of the calls along each edge. So a library function's
//! instructions are divided among its callers in proportion to those, and so on upwards until they
//! reach the project.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use evidence_model::{Profile, ProfileKind};
use itertools::Itertools;

use super::callgrind_file::{CallGraph, Function};
use super::symbols::{Symbols, file_name, is_nameless, readable};
use super::tally::{Site, Tally};

/// Bounds the work for a function such as `malloc`, which has many.
const MOST_OWNERS: usize = 64;
const DEEPEST_LIBRARY_STACK: usize = 24;

/// The sites that a function's cost goes to, each with its share. Empty if the project never calls it.
type Owners = Vec<(Site, f64)>;

/// `folder` holds the reports of `regions` regions.
pub(crate) fn of_call_graphs(folder: &Path, top: &Path, regions: usize) -> io::Result<Profile> {
    let mut graph = CallGraph::default();
    for report in folder.read_dir()? {
        graph.add(&String::from_utf8_lossy(&std::fs::read(report?.path())?));
    }
    let (mut symbols, mut tally) = (Symbols::new(top), Tally::default());
    let owners = owners(&graph, &mut symbols);
    for (((object, symbol), function), owners) in graph.0.iter().zip(owners) {
        let mut unowned = 0.0;
        for (&address, &cost) in &function.own {
            tally.total += cost as f64;
            match symbols.site(object, symbol, address) {
                Some(site) => tally.charge(&site, None, cost as f64),
                None => unowned += cost as f64,
            }
        }
        if unowned > 0.0 {
            let name = readable(object, symbol);
            owners
                .iter()
                .for_each(|(site, share)| tally.charge(site, Some(&name), unowned * share));
            if owners.is_empty() {
                tally.charge(&Site::named(&name), None, unowned);
            }
        }
    }
    let per_region = tally.total / regions as f64;
    let profile = tally.into_profile(ProfileKind::Instructions, per_region);
    Ok(Profile { advice: advice(&graph, &profile), ..profile })
}

/// Each function's owners. Library functions call each other in cycles, so the shares are passed
/// down the edges again and again, and each pass reaches at least one call deeper.
fn owners(graph: &CallGraph, symbols: &mut Symbols) -> Vec<Owners> {
    let edges_into = |(callee, function): (usize, &Function)| {
        let calls =
            function.callers.iter().filter(|((caller, _), cost)| *caller != callee && **cost > 0);
        let edges = calls.filter_map(|(&(caller, address), &cost)| {
            let ((object, symbol), _) = graph.0.get_index(caller)?;
            Some((caller, symbols.site(object, symbol, address), cost as f64))
        });
        edges.collect_vec()
    };
    let edges = graph.0.values().enumerate().map(edges_into).collect_vec();
    let mut owners = vec![Owners::new(); edges.len()];
    for _ in 0..DEEPEST_LIBRARY_STACK {
        for (callee, edges) in edges.iter().enumerate() {
            let mut weights: HashMap<&Site, f64> = HashMap::new();
            for (caller, site, cost) in edges {
                let inherited = owners[*caller].iter().filter(|_| site.is_none());
                let above = inherited
                    .map(|(site, share)| (site, *share))
                    .chain(site.iter().map(|it| (it, 1.0)));
                above.for_each(|(site, share)| *weights.entry(site).or_default() += cost * share);
            }
            let heaviest = weights
                .into_iter()
                .k_largest_by(MOST_OWNERS, |a, b| a.1.total_cmp(&b.1))
                .collect_vec();
            let sum: f64 = heaviest.iter().map(|(_, weight)| weight).sum();
            owners[callee] =
                heaviest.into_iter().map(|(site, weight)| (site.clone(), weight / sum)).collect();
        }
    }
    owners
}

fn advice(graph: &CallGraph, profile: &Profile) -> Option<String> {
    let costs = graph.0.iter().map(|(name, function)| (name, function.own.values().sum::<u64>()));
    let nameless = costs.clone().filter(|((_, symbol), _)| is_nameless(symbol));
    let by_object = nameless.map(|((object, _), cost)| (object, cost)).into_grouping_map().sum();
    let total: u64 = costs.map(|(_, cost)| cost).sum();
    let stripped = by_object.into_iter().find(|(_, cost)| *cost > total / 4);
    let costliest = profile.functions.first()?;
    match stripped.filter(|_| costliest.file.is_none()) {
        Some((object, _)) => Some(format!(
            "`{}` is stripped, so its functions have no names; build it with -g, and do not strip it",
            file_name(object)
        )),
        None => profile.functions.iter().all(|it| it.file.is_none()).then(|| {
            "for lines and inlined functions, build with debug information: -g, or `debug = \"limited\"` in Cargo's profile".into()
        }),
    }
}
