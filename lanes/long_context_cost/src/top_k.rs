use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub index: usize,
    pub score: f32,
}

/// The best `k` rows so far. The outcome does not depend on the order in which they are offered.
pub(crate) struct TopK {
    k: usize,
    worst_first: BinaryHeap<Reverse<u64>>,
    threshold: f32,
}

/// One number that orders by score, and then by the lower index. A score is never NaN, and never
/// -0.0 since its sum starts from +0.0, so the order of the bits is the order of the values.
#[inline]
fn rank(score: f32, index: u32) -> u64 {
    let bits = score.to_bits();
    let ordered = if score.is_sign_negative() { !bits } else { bits | 1 << 31 };
    u64::from(ordered) << 32 | u64::from(!index)
}

#[inline]
fn hit(rank: u64) -> Hit {
    let ordered = (rank >> 32) as u32;
    let bits = if ordered >> 31 == 1 { ordered & !(1 << 31) } else { !ordered };
    Hit { index: !(rank as u32) as usize, score: f32::from_bits(bits) }
}

impl TopK {
    pub fn new(k: usize) -> Self {
        let threshold = if k == 0 { f32::INFINITY } else { f32::NEG_INFINITY };
        Self { k, worst_first: BinaryHeap::with_capacity(k.min(1024)), threshold }
    }

    /// An empty one that keeps this one's threshold.
    pub fn fork(&self) -> Self {
        Self { threshold: self.threshold, ..Self::new(self.k) }
    }

    /// A row that scores below this cannot enter. One that equals it may, by its index.
    #[inline]
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    #[inline]
    pub fn offer(&mut self, score: f32, index: u32) {
        let rank = rank(score, index);
        if self.worst_first.len() < self.k {
            self.worst_first.push(Reverse(rank));
        } else if let Some(mut worst) = self.worst_first.peek_mut().filter(|worst| rank > worst.0) {
            *worst = Reverse(rank);
        } else {
            return;
        }
        if let Some(worst) = self.worst_first.peek().filter(|_| self.worst_first.len() == self.k) {
            self.threshold = self.threshold.max(hit(worst.0).score);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other
            .worst_first
            .into_iter()
            .map(|it| hit(it.0))
            .for_each(|it| self.offer(it.score, it.index as u32));
    }

    pub fn into_hits(self) -> Vec<Hit> {
        let mut ranks = self.worst_first.into_vec();
        ranks.sort_unstable();
        ranks.into_iter().map(|rank| hit(rank.0)).collect()
    }
}
