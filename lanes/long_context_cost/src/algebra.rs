//! Cl(4,1): basis e1..e5 with signature (+,+,+,+,-), blades ordered by grade, then
//! lexicographically.

use std::sync::LazyLock;

use crate::{COMPONENTS, Row};

/// The bit of e5, the one basis vector that squares to -1.
const NEGATIVE: u8 = 1 << 4;

/// Each blade as the set of its basis vectors.
pub static BLADES: LazyLock<[u8; COMPONENTS]> = LazyLock::new(|| {
    let mut blades: [u8; COMPONENTS] = std::array::from_fn(|set| set as u8);
    let vectors = |set: u8| (0..5).filter(|vector| set >> vector & 1 == 1).collect::<Vec<u8>>();
    blades.sort_by_key(|&set| (set.count_ones(), vectors(set)));
    blades
});

/// The product of two blades: a sign times a third.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub blade: usize,
    pub sign: f32,
}

pub static PRODUCTS: LazyLock<[[Term; COMPONENTS]; COMPONENTS]> =
    LazyLock::new(|| BLADES.map(|left| BLADES.map(|right| multiply(left, right))));

/// The scalar part of each blade's square. No other product of two blades has a scalar part.
pub static METRIC: LazyLock<Row> = LazyLock::new(|| std::array::from_fn(|i| PRODUCTS[i][i].sign));

fn multiply(left: u8, right: u8) -> Term {
    // Sorting the vectors swaps each of `left` past each lower one of `right`.
    let swaps: u32 = (1..5).map(|distance| (left >> distance & right).count_ones()).sum();
    let flips = swaps + u32::from(left & right & NEGATIVE != 0);
    let blade = BLADES.iter().position(|set| *set == left ^ right).expect("every set is a blade");
    Term { blade, sign: if flips.is_multiple_of(2) { 1.0 } else { -1.0 } }
}

pub fn geometric_product(left: &Row, right: &Row) -> Row {
    let mut product = [0.0; COMPONENTS];
    for (x, terms) in left.iter().zip(&*PRODUCTS) {
        for (y, term) in right.iter().zip(terms) {
            product[term.blade] += term.sign * x * y;
        }
    }
    product
}

/// The definition: half the scalar part of XY + YX.
pub fn inner_product(x: &Row, y: &Row) -> f32 {
    0.5 * (geometric_product(x, y)[0] + geometric_product(y, x)[0])
}

/// The query with the metric's signs folded in, which changes no bit of any product.
pub fn weights(query: &Row) -> Row {
    let metric = &*METRIC;
    std::array::from_fn(|i| metric[i] * query[i])
}

/// More than all of a score's products can gain by underflowing: 32 × 2^-150 is 2.3e-44.
pub(crate) const UNDERFLOW: f64 = 1e-43;

/// The Euclidean norm. Squares of `f32` values neither underflow nor overflow in `f64`.
pub fn norm(row: &Row) -> f64 {
    let mut sums = [0.0; 4];
    for part in row.as_chunks::<4>().0 {
        sums.iter_mut().zip(part).for_each(|(sum, x)| *sum += f64::from(*x) * f64::from(*x));
    }
    sums.iter().sum::<f64>().sqrt()
}

/// The score: a sum in `f32` from +0.0, in order, with a separate multiply and add.
#[inline]
pub fn serial_score(row: &Row, weights: &Row) -> f32 {
    row.iter().zip(weights).fold(0.0, |sum, (x, weight)| sum + x * weight)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blade(index: usize) -> Row {
        std::array::from_fn(|i| f32::from(i == index))
    }

    #[test]
    fn every_off_diagonal_term_of_the_inner_product_is_zero() {
        for i in 0..COMPONENTS {
            assert_eq!(METRIC[i].abs(), 1.0);
            for j in 0..COMPONENTS {
                assert_eq!(
                    inner_product(&blade(i), &blade(j)),
                    if i == j { METRIC[i] } else { 0.0 }
                );
            }
        }
    }

    #[test]
    fn the_table_is_that_of_the_algebra() {
        assert_eq!(METRIC[..7], [1.0, 1.0, 1.0, 1.0, 1.0, -1.0, -1.0]);
        assert_eq!(BLADES[6..11], [0b00011, 0b00101, 0b01001, 0b10001, 0b00110]);
        assert_eq!(PRODUCTS[2][1], Term { blade: 6, sign: -1.0 });
        let [a, b, c] =
            [3, 5, 7].map(|step| -> Row { std::array::from_fn(|i| (i * step % 11) as f32 - 5.0) });
        assert_eq!(
            geometric_product(&geometric_product(&a, &b), &c),
            geometric_product(&a, &geometric_product(&b, &c))
        );
    }
}
