//! The order in which the variants at one point take their turns. Running first or last can be
//! faster in itself, so no variant may keep a position.

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// Orders in which each of `n` variants has each position once in every `n` turns.
pub(crate) struct Turns {
    order: Vec<usize>,
    taken: usize,
}

impl Turns {
    pub fn new(variants: usize) -> Self {
        Self { order: (0..variants).collect(), taken: 0 }
    }

    /// `reshuffle` may be false to repeat the last cycle of orders.
    pub fn next(&mut self, reshuffle: bool, random: &mut ChaCha8Rng) -> Vec<usize> {
        self.order.rotate_left(1);
        if self.taken.is_multiple_of(self.order.len()) && (reshuffle || self.taken == 0) {
            self.order.shuffle(random);
        }
        self.taken += 1;
        self.order.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    #[test]
    fn each_variant_has_each_position_equally_often() {
        let (mut turns, mut random) = (Turns::new(3), ChaCha8Rng::seed_from_u64(1));
        let mut held = [[0; 3]; 3];
        for _ in 0..12 {
            for (position, variant) in turns.next(true, &mut random).into_iter().enumerate() {
                held[variant][position] += 1;
            }
        }
        assert_eq!(held, [[4; 3]; 3]);
    }
}
