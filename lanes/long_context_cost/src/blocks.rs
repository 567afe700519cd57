//! Rows stored for scanning, and the one kernel that scores them exactly.
//!
//! A block holds 64 rows component by component. Each vector lane is a different row, so every
//! row's sum keeps its serial order, and its bits.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::slab::Slab;
use crate::top_k::TopK;
use crate::{COMPONENTS, Hardware, Row};

pub(crate) const BLOCK_ROWS: usize = 64;
const LANES: usize = 16;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Block([[f32; BLOCK_ROWS]; COMPONENTS]);

#[derive(Default)]
pub(crate) struct Blocks {
    blocks: Slab<Block>,
    rows: usize,
    /// Each scan starts where the last one ended, on the rows that are still in the cache.
    backwards: bool,
}

impl Blocks {
    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn reserve(&mut self, rows: usize) {
        self.blocks.reserve((self.rows + rows).div_ceil(BLOCK_ROWS));
    }

    pub fn push(&mut self, row: &Row) {
        let (block, lane) = (self.rows / BLOCK_ROWS, self.rows % BLOCK_ROWS);
        self.blocks.grow_to(block + 1);
        self.blocks[block].0.iter_mut().zip(row).for_each(|(column, value)| column[lane] = *value);
        self.rows += 1;
    }

    /// Offers every row to `top`. `index_of` turns a row's position here into its index.
    pub fn scan(
        &mut self,
        hardware: &Hardware,
        weights: &Row,
        top: &mut TopK,
        index_of: impl Fn(usize) -> u32 + Sync,
    ) {
        self.backwards = !self.backwards;
        let size = (self.blocks.len(), size_of_val(&self.blocks[..]));
        let work =
            |top: &mut TopK, range| self.scan_range(hardware.level, range, weights, top, &index_of);
        let (own, helpers) = hardware.share(size, || top.clone(), work);
        *top = own;
        helpers.into_iter().for_each(|helper| top.absorb(helper));
    }

    fn scan_range(
        &self,
        level: Level,
        range: Range<usize>,
        weights: &Row,
        top: &mut TopK,
        index_of: &impl Fn(usize) -> u32,
    ) {
        dispatch!(level, simd => self.scan_with(simd, range, weights, top, index_of));
    }

    #[inline(always)]
    fn scan_with<S: Simd>(
        &self,
        simd: S,
        range: Range<usize>,
        weights: &Row,
        top: &mut TopK,
        index_of: &impl Fn(usize) -> u32,
    ) {
        let blocks = &self.blocks[..];
        for step in range.clone() {
            let block = if self.backwards { range.start + range.end - 1 - step } else { step };
            let sums = score(simd, &blocks[block], weights);
            let mut contenders = 0;
            for (part, sum) in sums.iter().enumerate() {
                contenders |= sum.simd_ge(top.threshold()).to_bitmask() << (part * LANES);
            }
            // The last block's padding scores zero, and must never win.
            let first = block * BLOCK_ROWS;
            contenders &= u64::MAX >> BLOCK_ROWS.saturating_sub(self.rows - first);
            while contenders != 0 {
                let lane = contenders.trailing_zeros() as usize;
                contenders &= contenders - 1;
                top.offer(sums[lane / LANES][lane % LANES], index_of(first + lane));
            }
        }
    }
}

#[inline(always)]
fn score<S: Simd>(simd: S, block: &Block, weights: &Row) -> [f32x16<S>; BLOCK_ROWS / LANES] {
    let mut sums = [f32x16::splat(simd, 0.0); BLOCK_ROWS / LANES];
    for (column, weight) in block.0.iter().zip(weights) {
        for (sum, values) in sums.iter_mut().zip(column.chunks_exact(LANES)) {
            // Never fused: that would round once instead of twice.
            *sum += f32x16::from_slice(simd, values) * *weight;
        }
    }
    sums
}
