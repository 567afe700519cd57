//! Saying a cause once, though it shows in every cell with other figures.

use std::collections::HashMap;

use evidence_model::BEFORE_SITES;

/// For each explanation, whether to give it. Of those that differ only in their figures, that is
/// the one with lines of source, or else the last, whose cell is usually the largest.
pub(crate) fn worth_giving<'a>(explanations: impl Iterator<Item = &'a Vec<String>>) -> Vec<bool> {
    let (mut chosen, mut is_given) = (HashMap::new(), Vec::new());
    for (index, lines) in explanations.enumerate() {
        let (sites, rest): (Vec<_>, Vec<_>) =
            lines.iter().partition(|it| it.starts_with(BEFORE_SITES));
        let mut shape: Vec<&str> =
            rest.iter().map(|line| line.split_once(" × ").map_or(&***line, |it| it.1)).collect();
        shape.sort_unstable();
        let best = chosen.entry(shape).or_insert((false, index));
        *best = (*best).max((!sites.is_empty(), index));
        is_given.push(lines.is_empty());
    }
    chosen.into_values().for_each(|(_, index)| is_given[index] = true);
    is_given
}
