//! Where rows come from. The first rows of a content are the same however many are asked for.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::npy::{Npy, NpyError};
use crate::{Row, versors};

/// Each piece has a random stream of its own, so pieces can be made in parallel.
const PIECE_ROWS: usize = 1024;
const PIECES_AT_ONCE: usize = 16;

pub enum Content {
    /// Independent standard normal components.
    Gaussian {
        seed: u64,
    },
    /// Shaped like real vaults.
    Versors {
        seed: u64,
    },
    /// A stream of versors that keeps returning to a few places.
    NearbyVersors {
        seed: u64,
    },
    File(Npy),
}

impl Content {
    /// Hands over the first `rows` rows piece by piece, so that they are never all held twice.
    pub fn stream<E: From<NpyError>>(
        &self,
        rows: usize,
        mut take: impl FnMut(&[Row]) -> Result<(), E>,
    ) -> Result<(), E> {
        let starts: Vec<usize> = (0..rows).step_by(PIECE_ROWS).collect();
        for starts in starts.chunks(PIECES_AT_ONCE) {
            let make = |&start: &usize| self.piece(start..rows.min(start + PIECE_ROWS));
            let pieces: Vec<_> = if rows < PIECE_ROWS * PIECES_AT_ONCE {
                starts.iter().map(make).collect()
            } else {
                starts.par_iter().map(make).collect()
            };
            pieces.into_iter().try_for_each(|piece| take(&piece?))?;
        }
        Ok(())
    }

    pub fn first(&self, rows: usize) -> Result<Vec<Row>, NpyError> {
        let mut all = Vec::with_capacity(rows);
        self.stream(rows, |piece| {
            all.extend(piece);
            Ok(())
        })?;
        Ok(all)
    }

    fn piece(&self, range: Range<usize>) -> Result<Vec<Row>, NpyError> {
        let generator = |seed: u64| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream((range.start / PIECE_ROWS) as u64);
            random
        };
        match self {
            Self::File(file) => file.read(range),
            Self::Versors { seed } => Ok(versors::rows(range.len(), &mut generator(*seed))),
            Self::NearbyVersors { seed } => Ok(versors::nearby(range.len(), &mut generator(*seed))),
            Self::Gaussian { seed } => {
                let mut random = generator(*seed);
                Ok(range.map(|_| std::array::from_fn(|_| random.sample(StandardNormal))).collect())
            }
        }
    }
}
