//! Rows grouped by Euclidean norm, so that short ones can be ruled out together.
//!
//! # Proof
//!
//! The metric only flips signs, so by Cauchy-Schwarz `Σ|x_i w_i| <= ‖x‖‖w‖`. The `f32` score
//! exceeds that by at most a factor `1 + 33 × 2^-24` for rounding, which [`ROUNDING`] covers along
//! with the rounding of the `f64` norms, plus [`UNDERFLOW`]. A bucket is skipped only when this
//! bound for its longest row is strictly below the k-th score, so a row that would tie is scored.

use std::collections::BTreeMap;

use crate::algebra::{UNDERFLOW, norm, weights};
use crate::blocks::Blocks;
use crate::slab::Slab;
use crate::top_k::TopK;
use crate::{Footprint, Hardware, Recalled, Row, Unscorable, Vault};

const ROUNDING: f64 = 1.0 + 1e-5;
/// Keeping a norm's exponent and three more bits gives eight buckets for each doubling.
const DROPPED_BITS: u32 = 52 - 3;

#[derive(Default)]
struct Bucket {
    rows: Blocks,
    /// Each row's index in the vault. They rise, since rows are only appended.
    indices: Slab<u32>,
    longest: f64,
}

#[derive(Default)]
pub struct NormBuckets {
    buckets: BTreeMap<u64, Bucket>,
    rows: usize,
    pub(crate) hardware: Hardware,
}

impl NormBuckets {
    pub fn new(hardware: Hardware) -> Self {
        Self { hardware, ..Self::default() }
    }

    pub(crate) fn row(&self, index: u32) -> Option<Row> {
        self.buckets
            .values()
            .rev()
            .find_map(|it| Some(it.rows.get(it.indices.binary_search(&index).ok()?)))
    }

    /// Longest rows first, until no bucket can reach the k-th score.
    pub(crate) fn search(&mut self, weights: &Row, mut top: TopK) -> Recalled {
        let (reach, mut rows_scored) = (norm(weights) * ROUNDING, 0);
        for Bucket { rows, indices, longest } in self.buckets.values_mut().rev() {
            if *longest * reach + UNDERFLOW < f64::from(top.threshold()) {
                break;
            }
            rows.turn_around();
            let indices = &indices[..];
            rows.scan(&self.hardware, weights, &mut top, |position| indices[position]);
            rows_scored += rows.len() as u64;
        }
        Recalled { hits: top.into_hits(), rows_scored }
    }
}

impl Vault for NormBuckets {
    fn len(&self) -> usize {
        self.rows
    }

    /// Which buckets will grow is not known.
    fn reserve(&mut self, _rows: usize) {}

    fn extend(&mut self, rows: &[Row]) -> Result<(), Unscorable> {
        Unscorable::check(rows, self.len())?;
        for row in rows {
            let norm = norm(row);
            let bucket = self.buckets.entry(norm.to_bits() >> DROPPED_BITS).or_default();
            bucket.rows.push(row);
            bucket.indices.push(self.rows as u32);
            bucket.longest = bucket.longest.max(norm);
            self.rows += 1;
        }
        Ok(())
    }

    fn recall(&mut self, query: &Row, k: usize) -> Result<Recalled, Unscorable> {
        Unscorable::check(&[*query], 0)?;
        Ok(self.search(&weights(query), TopK::new(k)))
    }

    fn footprint(&self) -> Footprint {
        self.buckets.values().fold(Footprint::default(), |sum, it| {
            sum + it.rows.footprint() + it.indices.footprint()
        })
    }
}
