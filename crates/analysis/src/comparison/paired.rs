//! The verdict on two cells that took turns in the same rounds.

use evidence_model::{Cell, Part, Ratio, Timing, Verdict};

use super::bounds::{LogRatio, is_comparable, log_of_p50s};
use super::first_call;
use super::parts::{PART_MARGIN, Rounds, logs_over_inputs, of_logs, slowest_inputs};
use crate::interval::Confidence;

/// The median gets this share of the allowed error. The total, the tail and the inputs get a third
/// of the rest each.
const MEDIAN_SHARE: f64 = 0.7;
/// No cell is called the same or faster while its total may have grown by this share. Means are
/// too noisy on a busy machine to hold them to the margin, but a doubling must never slip through.
const TOTAL_TO_RULE_OUT: f64 = 0.5;
const INPUTS_NAMED: usize = 3;

/// The ratio from the rounds that both cells ran in, as one of `among` comparisons.
pub fn paired(baseline: &Cell, variant: &Cell, timing: Timing, among: usize) -> Option<Ratio> {
    let cells = [baseline, variant];
    let rounds = Rounds::shared_by(cells);
    if !cells.into_iter().all(is_comparable) || rounds.len() == 0 {
        return None;
    }
    let confidence = Confidence::jointly(among, timing);
    let (of_median, of_part) =
        (confidence.share(MEDIAN_SHARE), confidence.share((1.0 - MEDIAN_SHARE) / 3.0));
    let by_input = if rounds.inputs > 1 { rounds.by_input() } else { Vec::new() };
    let mut ratio = if by_input.is_empty() {
        of_logs(&rounds.logs_of_medians(), of_median)
            .centred_on(log_of_p50s(cells))
            .judged(rounds.len(), timing.margin)
    } else {
        // The p50 of mixed inputs can jump from one input's time to another's, so it is shown but
        // does not take part in the verdict.
        let median = of_logs(&logs_over_inputs(&by_input), of_median);
        let shown = median.centred_on(log_of_p50s(cells)).judged(rounds.len(), timing.margin);
        Ratio { ratio: shown.ratio, ci: shown.ci, ..median.judged(rounds.len(), timing.margin) }
    };

    let total = rounds.total(of_part);
    let inputs =
        slowest_inputs(&by_input, of_part).into_iter().map(|(input, it)| (Part::Input(input), it));
    let tail = rounds.tail(of_part).map(|tail| (Part::Tail, tail));
    let parts: Vec<_> = [(Part::Total, total)].into_iter().chain(tail).chain(inputs).collect();
    weigh_parts(&mut ratio, total, &parts, timing.margin);
    ratio.slow_first_call_ns = match ratio.verdict {
        Verdict::Faster => first_call::explaining(variant, baseline),
        Verdict::Slower => first_call::explaining(baseline, variant),
        Verdict::Same | Verdict::Inconclusive => None,
    };
    Some(ratio)
}

/// Changes the verdict on the median where another part says otherwise.
fn weigh_parts(ratio: &mut Ratio, total: LogRatio, parts: &[(Part, LogRatio)], margin: f64) {
    let part_margin = margin.max(PART_MARGIN);
    // Where the median is slower itself, a part is news only if it rose clearly more.
    let median_rise = if ratio.verdict == Verdict::Slower { ratio.ratio.max(1.0) } else { 1.0 };
    let slower = parts
        .iter()
        .filter(|(_, it)| it.verdict((1.0 + part_margin) * median_rise - 1.0) == Verdict::Slower);
    ratio.moved =
        slower.filter_map(|(part, it)| it.of_part(*part)).take(2 + INPUTS_NAMED).collect();

    let open_total =
        total.of_part(Part::Total).filter(|it| it.ci[1] >= 1.0 + TOTAL_TO_RULE_OUT.max(margin));
    if !ratio.moved.is_empty() || ratio.verdict == Verdict::Slower {
        (ratio.verdict, ratio.open, ratio.detectable) = (Verdict::Slower, None, None);
    } else if let Some(open_total) = open_total {
        // Gates and `--rule-out` read only this figure, so it must be the one that allows the most.
        let both = ratio.open.take().into_iter().chain([open_total]);
        ratio.open = both.max_by(|a, b| a.ci[1].total_cmp(&b.ci[1]));
        ratio.verdict = Verdict::Inconclusive;
    } else if ratio.verdict == Verdict::Same && total.verdict(part_margin) == Verdict::Faster {
        ratio.verdict = Verdict::Faster;
        ratio.moved.extend(total.of_part(Part::Total));
    }
}
