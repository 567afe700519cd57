//! The ratio of two times, in words.

use evidence_model::rules::Contrast;
use evidence_model::words::{self, name_of};
use evidence_model::{Part, Ratio, Verdict};
use itertools::Itertools;

/// An interval whose ends are this factor apart tells a reader nothing.
const USELESS_WIDTH: f64 = 20.0;
const TOO_FEW_RUNS: &str = "too few runs";

/// None for the interval of a single run.
pub(crate) fn contrast(contrast: Contrast, ratio: &Ratio) -> Option<String> {
    Some(match contrast {
        Contrast::Speedup => format!("{}×", words::significant(1.0 / ratio.ratio)),
        Contrast::Ratio => words::significant(ratio.ratio),
        Contrast::Change => words::change(ratio.ratio),
        Contrast::Interval => interval(ratio.ci?),
        Contrast::Verdict => name_of(&ratio.verdict) + &particulars(ratio),
    })
}

pub(crate) fn interval(ci @ [low, high]: [f64; 2]) -> String {
    if high / low > USELESS_WIDTH { TOO_FEW_RUNS.into() } else { words::span(ci, words::change) }
}

/// The verdict, with what moved or what could not be ruled out.
pub(crate) fn verdict(ratio: &Ratio) -> String {
    verdict_with(ratio, ", could see")
}

/// The same for a narrow column, whose table explains the ± in a note.
pub(crate) fn short_verdict(ratio: &Ratio) -> String {
    verdict_with(ratio, "")
}

/// Whether the verdict's text has a ± in it.
pub(crate) fn shows_detectable(ratio: &Ratio) -> bool {
    ratio.open.is_none() && ratio.detectable.is_some()
}

fn verdict_with(ratio: &Ratio, before_size: &str) -> String {
    match (&ratio.open, ratio.detectable) {
        (Some(open), _) if open.ci[1] / open.ci[0] > USELESS_WIDTH => {
            format!("inconclusive, {TOO_FEW_RUNS}")
        }
        (Some(open), _) if open.part == Part::Median => {
            format!("inconclusive, up to {}", words::change(open.ci[1]))
        }
        (Some(open), _) => {
            format!("inconclusive, {} up to {}", open.part, words::change(open.ci[1]))
        }
        // Version 1 did not store what was left open.
        (None, Some(change)) => format!("inconclusive{before_size} {}", words::either_way(change)),
        (None, None) if ratio.ci.is_none() => "inconclusive from one run".into(),
        (None, None) => name_of(&ratio.verdict) + &particulars(ratio),
    }
}

/// What a reader needs beside a firm verdict, such as `: total +380%, input 3 +1,900%`.
pub(crate) fn particulars(ratio: &Ratio) -> String {
    let moved = ratio.moved.iter().map(|it| format!("{} {}", it.part, words::change(it.ratio)));
    let first_call = ratio.slow_first_call_ns.map(|ns| match ratio.verdict {
        Verdict::Faster => format!("but its first call takes {}", words::time(ns)),
        _ => format!("but the other's first call takes {}", words::time(ns)),
    });
    let all = moved.chain(first_call).join(", ");
    match (all.is_empty(), ratio.moved.is_empty()) {
        (true, _) => all,
        (false, true) => format!(", {all}"),
        (false, false) => format!(": {all}"),
    }
}
