//! The ratio of two times, in words.

use evidence_model::Ratio;
use evidence_model::rules::Contrast;
use evidence_model::words::{self, name_of};

/// None for the interval of a single run.
pub(crate) fn contrast(contrast: Contrast, ratio: &Ratio) -> Option<String> {
    Some(match contrast {
        Contrast::Speedup => format!("{}×", words::significant(1.0 / ratio.ratio)),
        Contrast::Ratio => words::significant(ratio.ratio),
        Contrast::Change => words::change(ratio.ratio),
        Contrast::Interval => words::span(ratio.ci?, words::change),
        Contrast::Verdict => name_of(&ratio.verdict),
    })
}

/// The verdict, with how large a change an inconclusive one could have seen.
pub(crate) fn verdict(ratio: &Ratio) -> String {
    verdict_with(ratio, ", could see")
}

/// The same for a narrow column, whose table explains the ± in a note.
pub(crate) fn short_verdict(ratio: &Ratio) -> String {
    verdict_with(ratio, "")
}

fn verdict_with(ratio: &Ratio, before_size: &str) -> String {
    match ratio.detectable {
        Some(change) => format!("inconclusive{before_size} {}", words::either_way(change)),
        None if ratio.ci.is_none() => "inconclusive from one run".into(),
        None => name_of(&ratio.verdict),
    }
}
