//! What `evidence time` prints: the commands' figures, and a sentence for each comparison.

use evidence_analysis::words::{self, change, significant, span};
use evidence_analysis::{Comparison, LaneResult, Verdict};
use evidence_harness::{Table as Spec, TableKind};
use itertools::Itertools;

use crate::{tables, terminal, verdict};

const FIGURES: [&str; 6] =
    ["time.p50", "time.p95", "time.range", "time.user", "time.system", "memory.peak"];

pub fn for_terminal(result: &LaneResult, with_counters: bool) -> String {
    let specs = [
        ("", Spec::new(TableKind::Ledger).columns(&FIGURES)),
        ("slopes", Spec::new(TableKind::Slopes).columns(&["time"])),
    ];
    let mut parts = specs
        .iter()
        .filter_map(|(name, spec)| tables::build(result, name, spec))
        .map(|it| terminal::table(&it))
        .collect_vec();
    let profiles = result
        .cells
        .iter()
        .filter(|_| with_counters)
        .map(|cell| format!("{}\n{}", cell.name(), verdict::profile(cell, 5)));
    parts.extend(profiles.map(|text| terminal::paragraph(&text, 0)));
    let first = result.rules.variants.keys().next();
    let sentences =
        result.comparisons.iter().filter(|it| Some(&it.baseline) == first).map(sentence).join("\n");
    parts.extend(Some(terminal::paragraph(&sentences, 0)).filter(|text| !text.is_empty()));
    parts.join("\n")
}

fn sentence(Comparison { baseline, variant, params, ratio }: &Comparison) -> String {
    let place =
        if params.is_empty() { String::new() } else { format!("At {}, ", words::point(params)) };
    let interval = ratio.ci.map_or("one run gives no interval".into(), |ci| {
        format!("95% interval {}", span(ci, change))
    });
    let reading = match ratio.verdict {
        Verdict::Faster => {
            format!("is faster than `{baseline}`, {}× as fast", significant(1.0 / ratio.ratio))
        }
        Verdict::Slower => {
            format!("is slower than `{baseline}`, {}× as long", significant(ratio.ratio))
        }
        Verdict::Same => format!("takes the same time as `{baseline}`"),
        Verdict::Inconclusive => {
            format!("against `{baseline}` is {}", crate::diff::verdict_of(ratio))
        }
    };
    format!(
        "{place}`{variant}` {reading}: {} ({interval}, {}).",
        change(ratio.ratio),
        words::plural(ratio.pairs, "pair")
    )
}
