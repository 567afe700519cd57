//! What `evidence time` prints: the commands' figures, and a sentence for each comparison.

use evidence_harness::TableKind;
use evidence_model::metric::Figure;
use evidence_model::metric::catalogue::INSTRUCTIONS;
use evidence_model::rules::{Column, TableRule};
use evidence_model::words::{self, change, significant};
use evidence_model::{Comparison, LaneResult, Verdict};
use itertools::Itertools;

use crate::{ratio_text, tables, terminal, verdict};

const FIGURES: [Column; 6] = [
    Column::Figure(Figure::P50),
    Column::Figure(Figure::P95),
    Column::Range,
    Column::Figure(Figure::User),
    Column::Figure(Figure::System),
    Column::Figure(Figure::PeakMemory),
];

pub fn for_terminal(result: &LaneResult, with_counters: bool) -> String {
    let instructions = || {
        [Column::Named(INSTRUCTIONS.into())]
            .into_iter()
            .filter(|_| result.record.metrics.0.contains_key(INSTRUCTIONS))
    };
    let sloped = [Column::Figure(Figure::Time)].into_iter().chain(instructions());
    let rules = [
        ("", TableRule::new(TableKind::Ledger, FIGURES.into_iter().chain(instructions()))),
        ("slopes", TableRule::new(TableKind::Slopes, sloped)),
    ];
    let mut parts = rules
        .iter()
        .filter_map(|(name, rule)| tables::build(result, name, rule))
        .map(|it| terminal::table(&it))
        .collect_vec();
    let profiles = result
        .record
        .cells
        .iter()
        .filter(|_| with_counters)
        .map(|cell| format!("{}\n{}", cell.name(), verdict::profile(cell, 5)));
    parts.extend(profiles.map(|text| terminal::paragraph(&text, 0)));
    let first = result.rules.variants.keys().next();
    let sentences = result
        .verdicts
        .comparisons
        .iter()
        .filter(|it| Some(&it.baseline) == first)
        .map(sentence)
        .join("\n");
    parts.extend(Some(terminal::paragraph(&sentences, 0)).filter(|text| !text.is_empty()));
    parts.join("\n")
}

fn sentence(Comparison { baseline, variant, params, ratio }: &Comparison) -> String {
    let place =
        if params.is_empty() { String::new() } else { format!("At {}, ", words::point(params)) };
    let interval = ratio.ci.map_or("one run gives no interval".into(), |ci| {
        format!("95% interval {}", ratio_text::interval(ci))
    });
    let reading = match ratio.verdict {
        // The median alone would tell another story, so no factor is given.
        Verdict::Faster | Verdict::Slower if !ratio.moved.is_empty() => {
            let verdict = words::name_of(&ratio.verdict);
            format!("is {verdict} than `{baseline}`{}; its p50", ratio_text::particulars(ratio))
        }
        Verdict::Faster => {
            format!("is faster than `{baseline}`, {}× as fast", significant(1.0 / ratio.ratio))
        }
        Verdict::Slower => {
            format!("is slower than `{baseline}`, {}× as long", significant(ratio.ratio))
        }
        Verdict::Same => format!("takes the same time as `{baseline}`"),
        Verdict::Inconclusive => {
            format!("against `{baseline}` is {}", ratio_text::verdict(ratio))
        }
    };
    format!(
        "{place}`{variant}` {reading}: {} ({interval}, {}).",
        change(ratio.ratio),
        words::plural(ratio.pairs, "pair")
    )
}
