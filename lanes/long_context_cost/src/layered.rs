//! A small tier of recent and often-recalled rows in front of [`NormBuckets`].
//!
//! # Proof
//!
//! The small tier holds copies of distinct rows of the large one, so its k-th score is at most
//! the vault's. The large tier is searched with that score as a floor, which drops only rows that
//! score strictly less. Every hit comes from the large tier.

use crate::algebra::weights;
use crate::blocks::Blocks;
use crate::top_k::TopK;
use crate::{Footprint, Hardware, NormBuckets, Recalled, Row, Unscorable, Vault};

pub const HOT_ROWS: usize = 128;
/// How many rows one insertion or one recall may promote, so that neither flushes the tier.
const PROMOTED_AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Layered {
    all: NormBuckets,
    hot: Blocks,
    /// Each hot row's index, and whether it was recalled since the hand last passed it.
    slots: Vec<(u32, bool)>,
    hand: usize,
}

impl Layered {
    pub fn new(hardware: Hardware) -> Self {
        Self { all: NormBuckets::new(hardware), ..Self::default() }
    }

    /// The indices of the small tier's rows. Replaying the same operations gives the same ones.
    pub fn hot_rows(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().map(|(index, _)| *index as usize)
    }

    /// The clock rule: a new row takes the next slot whose row has not been recalled lately.
    fn promote(&mut self, index: u32, row: &Row) {
        if self.slots.len() < HOT_ROWS {
            self.slots.push((index, false));
            return self.hot.push(row);
        }
        while std::mem::take(&mut self.slots[self.hand].1) {
            self.hand = (self.hand + 1) % HOT_ROWS;
        }
        self.slots[self.hand].0 = index;
        self.hot.set(self.hand, row);
        self.hand = (self.hand + 1) % HOT_ROWS;
    }
}

impl Vault for Layered {
    fn len(&self) -> usize {
        self.all.len()
    }

    fn reserve(&mut self, rows: usize) {
        self.all.reserve(rows);
    }

    fn extend(&mut self, rows: &[Row]) -> Result<(), Unscorable> {
        let first = self.len() as u32;
        self.all.extend(rows)?;
        (first..)
            .zip(rows)
            .skip(rows.len().saturating_sub(PROMOTED_AT_ONCE))
            .for_each(|(index, row)| self.promote(index, row));
        Ok(())
    }

    fn recall(&mut self, query: &Row, k: usize) -> Result<Recalled, Unscorable> {
        Unscorable::check(&[*query], 0)?;
        let (weights, mut among_hot) = (weights(query), TopK::new(k));
        self.hot.scan(&self.all.hardware, &weights, &mut among_hot, |slot| slot as u32);
        let mut recalled = self.all.search(&weights, among_hot.fork());
        recalled.rows_scored += self.hot.len() as u64;
        for index in recalled.hits.iter().take(PROMOTED_AT_ONCE).map(|hit| hit.index as u32) {
            match self.slots.iter_mut().find(|slot| slot.0 == index) {
                Some((_, was_recalled)) => *was_recalled = true,
                None => self.promote(index, &self.all.row(index).expect("a hit is a row")),
            }
        }
        Ok(recalled)
    }

    fn footprint(&self) -> Footprint {
        self.all.footprint() + self.hot.footprint()
    }
}
