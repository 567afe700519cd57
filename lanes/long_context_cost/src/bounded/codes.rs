//! Eight-bit copies of rows and queries, and the bound that they give on a block's scores.
//!
//! # Proof
//!
//! A block's rows are `x = s(c + e)` and the weights are `w = t(d + f)`, with whole numbers `c`
//! and `d`, and every `|e_i|` and `|f_i|` at most 1/2. Then, exactly,
//!
//! ```text
//! x·w / st = c·d + c·f + e·(d + f)  <=  c·d + ‖c‖‖f‖ + ‖w/t‖₁ / 2
//! ```
//!
//! The scales keep `‖x/s‖ <= 316` and `‖w/t‖ <= 99`. Rounding adds at most `√32 / 2 < 2.83` to
//! each, so `‖c‖ < 319` and `|c·d| < 319 × 102 < 2^15`: the dot product fits 16 bits, and may wrap
//! on the way there.
//!
//! The `f32` score differs from `x·w` by rounding, at most `33 × 2^-24 × Σ|x_i w_i| < st / 10`, and
//! by products that underflow, at most `32 × 2^-150` in all. One more unit of `st` covers the
//! first, with all rounding in the `f64` arithmetic here, and [`UNDERFLOW`] covers the second.
//! No `f64` here can itself underflow or overflow. A block is skipped only when its bound is
//! strictly below the k-th score, so a row that would tie is always scored.

use std::sync::LazyLock;

use crate::algebra::{BLADES, UNDERFLOW, norm};
use crate::blocks::BLOCK_ROWS;
use crate::{COMPONENTS, Row};

const ROW_NORM: f64 = 316.0;
const QUERY_NORM: f64 = 99.0;
/// Two products of a byte and a query code must not saturate 16 bits: 2 × 255 × 64 < 2^15.
const LARGEST_QUERY_CODE: f64 = 63.0;
/// Stands in for the scale of zeros. It is far below that of any `f32`.
const SMALLEST_SCALE: f64 = 1e-100;
/// Row codes are stored with this added, as the vector instruction takes unsigned bytes.
const BIAS: f64 = 128.0;

pub(super) const PAIRS: usize = COMPONENTS / 4;

/// The even or the odd grades of a block: for each pair of components, each row's two codes.
/// A versor has only even grades, so half of a real vault is never read.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Half(pub [[[u8; 2]; BLOCK_ROWS]; PAIRS]);

/// The components, even grades first.
static ORDER: LazyLock<[usize; COMPONENTS]> = LazyLock::new(|| {
    let mut order = std::array::from_fn(|component| component);
    order.sort_by_key(|&component: &usize| BLADES[component].count_ones() % 2);
    order
});

fn largest(row: &Row) -> f64 {
    f32::from_bits(row.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0)).into()
}

/// A block's scale and its two halves, each with whether any of its codes is not zero.
pub(super) fn encode_block(rows: &[Row]) -> (f64, [(Half, bool); 2]) {
    let scale = rows
        .iter()
        .map(|row| (largest(row) / 127.0).max(norm(row) / ROW_NORM))
        .fold(SMALLEST_SCALE, f64::max);
    let (inverse, order) = (1.0 / scale, &*ORDER);
    let mut halves = [Half([[[0; 2]; BLOCK_ROWS]; PAIRS]); 2];
    for (lane, row) in rows.iter().enumerate() {
        let codes = row.map(|value| (f64::from(value) * inverse + BIAS + 0.5) as u8);
        for (pair, components) in order.as_chunks::<2>().0.iter().enumerate() {
            halves[pair / PAIRS].0[pair % PAIRS][lane] =
                components.map(|component| codes[component]);
        }
    }
    let is_used = |half: &Half| {
        bytemuck::bytes_of(half).iter().fold(0, |any, code| any | (code ^ BIAS as u8)) != 0
    };
    (scale, halves.map(|half| (half, is_used(&half))))
}

pub(super) struct Query {
    pub codes: [[[i8; 2]; PAIRS]; 2],
    scale: f64,
    /// All that the proof adds to `c·d`.
    slack: f64,
}

impl Query {
    pub fn encode(weights: &Row) -> Self {
        let scale = (largest(weights) / LARGEST_QUERY_CODE)
            .max(norm(weights) / QUERY_NORM)
            .max(SMALLEST_SCALE);
        let exact = ORDER.map(|component| f64::from(weights[component]) / scale);
        let codes = exact.map(|value| ((value + BIAS + 0.5) as i32 - BIAS as i32) as i8);
        let error: f64 =
            exact.iter().zip(codes).map(|(value, code)| (value - f64::from(code)).powi(2)).sum();
        let length: f64 = exact.iter().map(|value| value.abs()).sum();
        Self {
            codes: bytemuck::cast(codes),
            scale,
            slack: (ROW_NORM + 3.0) * error.sqrt() + length / 2.0 + 1.0,
        }
    }

    /// What cancels the rows' bias in a dot product over one half.
    pub fn unbias(&self, half: usize) -> i16 {
        self.codes[half]
            .as_flattened()
            .iter()
            .map(|code| i16::from(*code))
            .sum::<i16>()
            .wrapping_mul(-(BIAS as i16))
    }

    /// No row of a block scores above this, given the block's scale and its largest `c·d`.
    #[inline]
    pub fn bound(&self, block_scale: f64, peak: i16) -> f64 {
        block_scale * self.scale * (f64::from(peak) + self.slack) + UNDERFLOW
    }
}
