//! Products of real rotors and boosts, shaped like real vaults: only even grades, about 45%, 52%
//! and 3% of the energy in grades 0, 2 and 4, norms from 1 to 5 with a median of 1.5, and 6%
//! exact duplicates.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::algebra::{BLADES, PRODUCTS};
use crate::{COMPONENTS, Row};

/// The blades e12, e13, e14, e23, e24 and e34, and then e15, e25, e35 and e45.
const ROTATION_PLANES: [usize; 6] = [6, 7, 8, 10, 11, 13];
const BOOST_PLANES: [usize; 4] = [9, 12, 14, 15];
const DUPLICATES: f64 = 0.06;
/// A stream of queries keeps returning to this many topics.
const TOPICS: usize = 4;

fn normal(random: &mut ChaCha8Rng) -> f32 {
    random.sample(StandardNormal)
}

/// `row` times a rotor in one plane, whose half-angle has a tangent of about `spread`.
fn rotate(row: &Row, plane: usize, spread: f32, random: &mut ChaCha8Rng) -> Row {
    let tangent = spread * normal(random);
    let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
    let (mut product, products, blades) = (row.map(|value| value * cosine), &*PRODUCTS, &*BLADES);
    for even in (0..COMPONENTS).filter(|&blade| blades[blade].count_ones().is_multiple_of(2)) {
        let term = products[even][plane];
        product[term.blade] += term.sign * row[even] * tangent * cosine;
    }
    product
}

/// A boost along one axis, turned by a rotor in each plane of that axis and one other.
fn versor(random: &mut ChaCha8Rng) -> Row {
    // A boost's squared norm is the hyperbolic cosine of its rapidity.
    // In `f64`, the last bits in which C libraries differ are rounded away.
    let squared_norm = (1.0 + 1.25 * (0.95 * f64::from(normal(random))).exp()).min(25.0) as f32;
    let (mut row, axis) = ([0.0; COMPONENTS], random.random_range(0..4));
    row[0] = ((squared_norm + 1.0) / 2.0).sqrt();
    row[BOOST_PLANES[axis]] = ((squared_norm - 1.0) / 2.0).sqrt().copysign(normal(random));
    let planes = |has_axis: u8| {
        ROTATION_PLANES.into_iter().filter(move |&plane| BLADES[plane] >> axis & 1 == has_axis)
    };
    row = planes(1).fold(row, |row, plane| rotate(&row, plane, 0.35, random));
    planes(0).nth(random.random_range(0..3)).map_or(row, |plane| rotate(&row, plane, 0.35, random))
}

pub(crate) fn rows(count: usize, random: &mut ChaCha8Rng) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::with_capacity(count);
    for at in 0..count {
        let repeats = at > 0 && random.random_bool(DUPLICATES);
        rows.push(if repeats { rows[random.random_range(0..at)] } else { versor(random) });
    }
    rows
}

/// Queries with locality: each is one of a few topics, slightly turned.
pub(crate) fn nearby(count: usize, random: &mut ChaCha8Rng) -> Vec<Row> {
    let topics = [(); TOPICS].map(|()| versor(random));
    let query = |_| {
        rotate(
            &topics[random.random_range(0..TOPICS)],
            ROTATION_PLANES[random.random_range(0..6)],
            0.03,
            random,
        )
    };
    (0..count).map(query).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::{geometric_product, norm};
    use rand::SeedableRng;

    #[test]
    fn they_are_versors_shaped_like_real_vaults() {
        let rows = rows(4000, &mut ChaCha8Rng::seed_from_u64(1));
        let mut energy = [0.0; 6];
        for row in &rows {
            let grade = |blade: usize| BLADES[blade].count_ones() as usize;
            let reverse =
                std::array::from_fn(
                    |blade| if grade(blade) == 2 { -row[blade] } else { row[blade] },
                );
            let unit = geometric_product(row, &reverse);
            assert!((unit[0] - 1.0).abs() < 1e-4 && unit[1..].iter().all(|it| it.abs() < 1e-4));
            (0..COMPONENTS).for_each(|blade| energy[grade(blade)] += row[blade] * row[blade]);
        }
        let shares = energy.map(|part| part / energy.iter().sum::<f32>());
        assert!(
            shares
                .iter()
                .zip([0.45, 0.0, 0.52, 0.0, 0.03, 0.0])
                .all(|(a, b)| (a - b).abs() <= b.min(0.025)),
            "{shares:?}"
        );
        let mut norms: Vec<f64> = rows.iter().map(norm).collect();
        norms.sort_by(f64::total_cmp);
        assert!(norms[0] > 0.999 && (norms[2000] - 1.5).abs() < 0.05 && norms[3999] < 5.001);
        let repeats = (1..rows.len()).filter(|&at| rows[..at].contains(&rows[at])).count();
        assert!((200..280).contains(&repeats), "{repeats}");
    }
}
