//! Rows stored for scanning, and the one kernel that scores them exactly.
//!
//! A block holds 64 rows component by component. Each vector lane is a different row, so every
//! row's sum keeps its serial order, and its bits.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::slab::Slab;
use crate::top_k::TopK;
use crate::{COMPONENTS, Footprint, Hardware, Recalled, Row};

pub(crate) const BLOCK_ROWS: usize = 64;
const LANES: usize = 16;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Block([[f32; BLOCK_ROWS]; COMPONENTS]);

#[derive(Default)]
pub(crate) struct Blocks {
    blocks: Slab<Block>,
    rows: usize,
    backwards: bool,
}

impl Blocks {
    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn reserve(&mut self, rows: usize) {
        self.blocks.reserve((self.rows + rows).div_ceil(BLOCK_ROWS));
    }

    pub fn footprint(&self) -> Footprint {
        self.blocks.footprint()
    }

    pub fn push(&mut self, row: &Row) {
        self.blocks.grow_to(self.rows / BLOCK_ROWS + 1);
        self.set(self.rows, row);
        self.rows += 1;
    }

    pub fn set(&mut self, position: usize, row: &Row) {
        let columns = self.blocks[position / BLOCK_ROWS].0.iter_mut();
        columns.zip(row).for_each(|(column, value)| column[position % BLOCK_ROWS] = *value);
    }

    pub fn get(&self, position: usize) -> Row {
        self.blocks[position / BLOCK_ROWS].0.each_ref().map(|column| column[position % BLOCK_ROWS])
    }

    /// Makes the next scan start where the last one ended, on rows that are still in the cache.
    pub fn turn_around(&mut self) {
        self.backwards = !self.backwards;
    }

    pub fn recall(&self, hardware: &Hardware, weights: &Row, k: usize) -> Recalled {
        let mut top = TopK::new(k);
        self.scan(hardware, weights, &mut top, |position| position as u32);
        Recalled { hits: top.into_hits(), rows_scored: self.rows as u64 }
    }

    /// Offers every row to `top`. `index_of` turns a row's position here into its index.
    pub fn scan(
        &self,
        hardware: &Hardware,
        weights: &Row,
        top: &mut TopK,
        index_of: impl Fn(usize) -> u32 + Sync,
    ) {
        self.scan_blocks(hardware, (self.blocks.len(), |step| step), weights, top, index_of);
    }

    /// Offers the rows of the `chosen` blocks, each under its position.
    pub fn scan_some(&self, hardware: &Hardware, chosen: &[usize], weights: &Row, top: &mut TopK) {
        self.scan_blocks(hardware, (chosen.len(), |step| chosen[step]), weights, top, |position| {
            position as u32
        });
    }

    fn scan_blocks(
        &self,
        hardware: &Hardware,
        (steps, block_at): (usize, impl Fn(usize) -> usize + Sync),
        weights: &Row,
        top: &mut TopK,
        index_of: impl Fn(usize) -> u32 + Sync,
    ) {
        let work = |top: &mut TopK, range: Range<usize>| {
            let turned =
                |step| if self.backwards { range.start + range.end - 1 - step } else { step };
            let blocks = range.clone().map(turned).map(&block_at);
            dispatch!(hardware.level, simd => self.scan_with(simd, blocks, weights, top, &index_of));
        };
        let empty = top.fork();
        let helpers =
            hardware.share((steps, steps * size_of::<Block>()), top, || empty.fork(), work);
        helpers.into_iter().for_each(|helper| top.absorb(helper));
    }

    #[inline(always)]
    fn scan_with<S: Simd>(
        &self,
        simd: S,
        chosen: impl Iterator<Item = usize>,
        weights: &Row,
        top: &mut TopK,
        index_of: &impl Fn(usize) -> u32,
    ) {
        let blocks = &self.blocks[..];
        for block in chosen {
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
