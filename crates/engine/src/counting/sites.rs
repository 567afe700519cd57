//! Attaching lines of source to the labels that a cell already has.

use std::collections::BTreeMap;

use evidence_harness::Count;
use evidence_harness::sql::STATEMENTS;
use evidence_model::Cell;
use evidence_model::metric::{LabelKind, Metrics};
use itertools::Itertools;

use super::labels;
use crate::instrument::Readings;
use crate::scrub::Scrubber;

const MOST_SITES: usize = 3;

/// `regions` are the readings of a further pass over the cell's inputs.
pub(crate) fn add_sites(
    cell: &mut Cell,
    regions: &[Readings],
    metrics: &Metrics,
    scrubber: &Scrubber,
) {
    let by_site = regions.iter().flat_map(|it| &it.by_site).into_group_map();
    for (name, detail) in &mut cell.counter_details {
        let kind = metrics.get(name).declared.labels;
        // Every counter of statements is some part of all of them.
        let source = if kind == LabelKind::Statement { STATEMENTS } else { name };
        let mut found: BTreeMap<String, Vec<(u64, &String)>> = BTreeMap::new();
        for (site, parts) in &by_site {
            let counts: Vec<&Count> = parts.iter().filter_map(|part| part.get(source)).collect();
            for (label, amount) in labels::for_storing(&counts, kind, scrubber).counts {
                found.entry(label).or_default().push((amount, site));
            }
        }
        let known = [Some(&detail.labels), detail.all_inputs.as_ref()];
        found.retain(|label, _| known.iter().flatten().any(|it| it.counts.contains_key(label)));
        let busiest = |sites: Vec<(u64, &String)>| {
            sites.into_iter().k_largest(MOST_SITES).map(|it| it.1.clone()).collect()
        };
        detail.sites = found.into_iter().map(|(label, sites)| (label, busiest(sites))).collect();
    }
}
