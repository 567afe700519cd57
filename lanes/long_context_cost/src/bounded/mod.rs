//! The default vault. A scan is limited by memory bandwidth, so this reads a quarter as much:
//! it bounds each block's scores from 8-bit codes, and scores only the blocks that could matter.

mod codes;
mod kernel;

use std::ops::Range;

use crate::algebra::weights;
use crate::blocks::{BLOCK_ROWS, Blocks};
use crate::slab::Slab;
use crate::top_k::TopK;
use crate::{Footprint, Hardware, Recalled, Row, Unscorable, Vault};
use codes::{Half, Query, encode_block};

/// Up to this many blocks for each row asked for, bounding costs more than it saves.
const SCAN_UP_TO: usize = 4;
/// Queries of a batch that share one read of the codes, and the blocks that they take at a time.
const GROUP: usize = 16;
const TILE: usize = 8;
/// After a call in which the bound pruned little, this many go straight to the scan.
const BACK_OFF: u32 = 7;

#[derive(Default)]
pub struct Bounded {
    rows: Blocks,
    /// Only whole blocks have codes, so no insertion ever changes any.
    halves: [Slab<Half>; 2],
    is_used: [bool; 2],
    scales: Slab<f64>,
    hardware: Hardware,
    calls_to_scan: u32,
}

impl Bounded {
    pub fn new(hardware: Hardware) -> Self {
        Self { hardware, ..Self::default() }
    }

    fn seal(&mut self, rows: &[Row]) {
        let (scale, halves) = encode_block(rows);
        self.scales.push(scale);
        for (half, (codes, is_used)) in halves.into_iter().enumerate() {
            self.halves[half].push(codes);
            self.is_used[half] |= is_used;
        }
    }

    fn is_worth_bounding(&self, k: usize) -> bool {
        self.scales.len() > k.saturating_mul(SCAN_UP_TO)
    }

    /// A half whose codes are all zero, in the vault or in the query, adds nothing.
    fn halves_for(&self, query: &Query) -> Range<usize> {
        let matters =
            |half: usize| self.is_used[half] && query.codes[half] != [[0; 2]; codes::PAIRS];
        usize::from(!matters(0))..1 + usize::from(matters(1))
    }

    /// For each query, each block's largest integer dot product.
    fn peaks(&self, queries: &[Query], hardware: &Hardware) -> Vec<Vec<i16>> {
        let blocks = self.scales.len();
        let starts: Vec<(Range<usize>, i16)> = queries
            .iter()
            .map(|query| {
                let halves = self.halves_for(query);
                (halves.clone(), halves.map(|half| query.unbias(half)).fold(0, i16::wrapping_add))
            })
            .collect();
        let fill = |at: usize, first: usize, peaks: &mut [i16]| {
            let parts = [0, 1].map(|half| (&self.halves[half][first..], &queries[at].codes[half]));
            kernel::peaks(hardware.level, &parts[starts[at].0.clone()], starts[at].1, peaks);
        };
        let mut all = vec![vec![0; blocks]; queries.len()];
        if let [peaks] = &mut all[..] {
            let bytes = blocks * starts[0].0.len() * size_of::<Half>();
            hardware.fill(peaks, bytes, |first, peaks| fill(0, first, peaks));
            return all;
        }
        for first in (0..blocks).step_by(TILE) {
            for (at, peaks) in all.iter_mut().enumerate() {
                fill(at, first, &mut peaks[first..blocks.min(first + TILE)]);
            }
        }
        all
    }

    fn recall_in_groups(&self, queries: &[Row], k: usize) -> Vec<Recalled> {
        if queries.len() < 2 * GROUP {
            return self.recall_group(queries, k, &self.hardware);
        }
        let mut groups = vec![Vec::new(); queries.len().div_ceil(GROUP)];
        let (alone, bytes) =
            (self.hardware.clone().threads(1), queries.len() * self.len() * size_of::<Row>() / 4);
        self.hardware.fill(&mut groups, bytes, |first, groups| {
            for (group, queries) in groups.iter_mut().zip(queries[first * GROUP..].chunks(GROUP)) {
                *group = self.recall_group(queries, k, &alone);
            }
        });
        groups.into_iter().flatten().collect()
    }

    fn recall_group(&self, queries: &[Row], k: usize, hardware: &Hardware) -> Vec<Recalled> {
        let weights: Vec<Row> = queries.iter().map(weights).collect();
        if self.calls_to_scan > 0 || !self.is_worth_bounding(k) {
            return weights.iter().map(|weights| self.rows.recall(hardware, weights, k)).collect();
        }
        let coded: Vec<Query> = weights.iter().map(Query::encode).collect();
        let peaks = self.peaks(&coded, hardware);
        let bounds = coded.iter().zip(peaks).map(|(query, peaks)| {
            self.scales.iter().zip(peaks).map(|(scale, peak)| query.bound(*scale, peak)).collect()
        });
        weights
            .iter()
            .zip(bounds)
            .map(|(weights, bounds)| self.score_contenders(weights, bounds, k, hardware))
            .collect()
    }

    /// Scores the k most promising blocks to get a k-th score, then every block whose bound
    /// reaches it. Which blocks those are does not depend on threads or on vector width.
    fn score_contenders(
        &self,
        weights: &Row,
        mut bounds: Vec<f64>,
        k: usize,
        hardware: &Hardware,
    ) -> Recalled {
        let mut promising = TopK::new(k);
        for (block, bound) in (0..).zip(&bounds) {
            if *bound as f32 > promising.threshold() {
                promising.offer(*bound as f32, block);
            }
        }
        let mut chosen: Vec<usize> = promising.into_hits().iter().map(|hit| hit.index).collect();
        chosen.iter().for_each(|&block| bounds[block] = f64::NAN);
        let unsealed = self.len() % BLOCK_ROWS;
        let sealed = chosen.len();
        chosen.extend((unsealed > 0).then_some(bounds.len()));
        let mut top = TopK::new(k);
        self.rows.scan_some(hardware, &chosen, weights, &mut top);

        let threshold = f64::from(top.threshold());
        chosen.clear();
        chosen.extend((0..bounds.len()).filter(|&block| bounds[block] >= threshold));
        self.rows.scan_some(hardware, &chosen, weights, &mut top);
        Recalled {
            hits: top.into_hits(),
            rows_scored: ((sealed + chosen.len()) * BLOCK_ROWS + unsealed) as u64,
        }
    }
}

impl Vault for Bounded {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn reserve(&mut self, rows: usize) {
        let blocks = (self.len() + rows) / BLOCK_ROWS;
        self.rows.reserve(rows);
        self.scales.reserve(blocks);
        self.halves.iter_mut().for_each(|half| half.reserve(blocks));
    }

    fn extend(&mut self, rows: &[Row]) -> Result<(), Unscorable> {
        Unscorable::check(rows, self.len())?;
        for row in rows {
            self.rows.push(row);
            if self.len().is_multiple_of(BLOCK_ROWS) {
                let first = self.len() - BLOCK_ROWS;
                self.seal(&std::array::from_fn::<Row, BLOCK_ROWS, _>(|lane| {
                    self.rows.get(first + lane)
                }));
            }
        }
        Ok(())
    }

    fn recall(&mut self, query: &Row, k: usize) -> Result<Recalled, Unscorable> {
        Ok(self.recall_batch(std::slice::from_ref(query), k)?.remove(0))
    }

    fn recall_batch(&mut self, queries: &[Row], k: usize) -> Result<Vec<Recalled>, Unscorable> {
        Unscorable::check(queries, 0)?;
        self.rows.turn_around();
        let recalled = self.recall_in_groups(queries, k);
        let was_futile = self.is_worth_bounding(k)
            && recalled.iter().all(|it| it.rows_scored as usize > self.len() / 8 * 7);
        self.calls_to_scan =
            self.calls_to_scan.checked_sub(1).unwrap_or(if was_futile { BACK_OFF } else { 0 });
        Ok(recalled)
    }

    fn footprint(&self) -> Footprint {
        self.rows.footprint()
            + self.halves[0].footprint()
            + self.halves[1].footprint()
            + self.scales.footprint()
    }
}
