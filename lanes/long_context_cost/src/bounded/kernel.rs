//! Each block's largest integer dot product with a query. Every path gives the same numbers.

use fearless_simd::{Level, dispatch};

use super::codes::{Half, PAIRS};
use crate::blocks::BLOCK_ROWS;

/// A run of blocks' codes for one half of the components, with the query's codes for it.
pub(super) type Part<'a> = (&'a [Half], &'a [[i8; 2]; PAIRS]);

/// Fills `peaks`, one for each block. Each dot product starts from `start`.
pub(super) fn peaks(level: Level, parts: &[Part], start: i16, peaks: &mut [i16]) {
    #[cfg(target_arch = "x86_64")]
    if level.as_avx2().is_some() {
        // SAFETY: the level proves that this processor has AVX2.
        return unsafe { with_avx2(parts, start, peaks) };
    }
    dispatch!(level, _simd => portable(parts, start, peaks));
}

#[inline(always)]
fn portable(parts: &[Part], start: i16, peaks: &mut [i16]) {
    for (block, peak) in peaks.iter_mut().enumerate() {
        let mut sums = [start; BLOCK_ROWS];
        for (halves, query) in parts {
            for (rows, [a, b]) in halves[block].0.iter().zip(*query) {
                for (sum, [x, y]) in sums.iter_mut().zip(rows) {
                    *sum = sum.wrapping_add(
                        i16::from(*x) * i16::from(*a) + i16::from(*y) * i16::from(*b),
                    );
                }
            }
        }
        *peak = sums.into_iter().max().unwrap_or(start);
    }
}

/// One instruction multiplies and adds a pair of components for 16 rows.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(parts: &[Part], start: i16, peaks: &mut [i16]) {
    use std::arch::x86_64::*;

    let mut queries = [[_mm256_setzero_si256(); PAIRS]; 2];
    for (spread, (_, query)) in queries.iter_mut().zip(parts) {
        for (vector, pair) in spread.iter_mut().zip(*query) {
            *vector = _mm256_set1_epi16(bytemuck::cast(*pair));
        }
    }
    for (block, peak) in peaks.iter_mut().enumerate() {
        let mut sums = [_mm256_set1_epi16(start); 4];
        for ((halves, _), query) in parts.iter().zip(&queries) {
            let codes: &[[__m256i; 4]; PAIRS] = bytemuck::cast_ref(&halves[block]);
            for (rows, pair) in codes.iter().zip(query) {
                for (sum, rows) in sums.iter_mut().zip(rows) {
                    *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(*rows, *pair));
                }
            }
        }
        let most = _mm256_max_epi16(
            _mm256_max_epi16(sums[0], sums[1]),
            _mm256_max_epi16(sums[2], sums[3]),
        );
        let most = _mm_max_epi16(_mm256_castsi256_si128(most), _mm256_extracti128_si256::<1>(most));
        // Flipping these bits turns the signed maximum into the unsigned minimum, which has an instruction.
        *peak = _mm_cvtsi128_si32(_mm_minpos_epu16(_mm_xor_si128(most, _mm_set1_epi16(i16::MAX))))
            as i16
            ^ i16::MAX;
    }
}
