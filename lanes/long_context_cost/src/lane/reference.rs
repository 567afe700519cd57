//! The untimed check: every answer is also worked out with the plain serial sum.

use std::fs;

use evidence_harness::{BadInput, Case, Result};
use rayon::prelude::*;

use crate::algebra::{serial_score, weights};
use crate::content::Content;
use crate::npy::NpyError;
use crate::scalar::keep_best;
use crate::{Hit, Row};

/// `index:score` entries, best first, with each score as the hex digits of its bits.
pub fn answer_line(hits: &[Hit]) -> String {
    let entries: Vec<String> =
        hits.iter().map(|hit| format!("{}:{:08x}", hit.index, hit.score.to_bits())).collect();
    entries.join(" ") + "\n"
}

/// A line for each query. The variants at one point share a scratch folder, and so this work.
pub(super) fn lines(
    case: &Case,
    content: &Content,
    rows: usize,
    queries: &[Row],
    k: usize,
) -> Result<Vec<String>> {
    let path = case.scratch.join("serial_answers.txt");
    if !path.exists() {
        let best = serial_recall(content, rows, queries, k).map_err(BadInput::because)?;
        fs::write(&path, best.iter().map(|hits| answer_line(hits)).collect::<String>())?;
    }
    Ok(fs::read_to_string(path)?.split_inclusive('\n').map(Into::into).collect())
}

fn serial_recall(
    content: &Content,
    rows: usize,
    queries: &[Row],
    k: usize,
) -> std::result::Result<Vec<Vec<Hit>>, NpyError> {
    let mut searches: Vec<(Row, Vec<Hit>, f32)> =
        queries.iter().map(|it| (weights(it), Vec::new(), f32::NEG_INFINITY)).collect();
    let mut first = 0;
    content.stream(rows, |piece| {
        searches.par_iter_mut().for_each(|(weights, hits, floor)| {
            let scored = (first..)
                .zip(piece)
                .map(|(index, row)| Hit { index, score: serial_score(row, weights) });
            hits.extend(scored.filter(|hit| hit.score >= *floor));
            if hits.len() / 2 >= k {
                keep_best(hits, k);
                *floor = hits.last().map_or(*floor, |hit| hit.score);
            }
        });
        first += piece.len();
        Ok::<_, NpyError>(())
    })?;
    searches.iter_mut().for_each(|(_, hits, _)| keep_best(hits, k));
    Ok(searches.into_iter().map(|(_, hits, _)| hits).collect())
}
