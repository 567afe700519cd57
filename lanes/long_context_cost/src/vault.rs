use crate::{Hit, Row};

/// With no component above this, no product, partial sum or XY + YX can overflow:
/// 64 × (2e18)² is below `f32::MAX`.
pub const LARGEST_COMPONENT: f32 = 2e18;

/// Rows are never repaired, so one that has no score is refused.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum Unscorable {
    #[error("row {row}, component {component} is {value}, which is not a finite number")]
    NotFinite { row: usize, component: usize, value: f64 },
    #[error(
        "row {row}, component {component} is {value:e}, which could overflow a score \
         (the limit is {LARGEST_COMPONENT:e})"
    )]
    TooLarge { row: usize, component: usize, value: f64 },
    #[error("a vault holds at most {} rows", u32::MAX)]
    Full,
}

impl Unscorable {
    pub(crate) fn check_component(row: usize, component: usize, value: f64) -> Result<(), Self> {
        match value {
            _ if (value as f32).abs() <= LARGEST_COMPONENT => Ok(()),
            _ if value.is_finite() => Err(Self::TooLarge { row, component, value }),
            _ => Err(Self::NotFinite { row, component, value }),
        }
    }

    /// Checks `rows`, the first of which has the index `first`.
    pub(crate) fn check(rows: &[Row], first: usize) -> Result<(), Self> {
        if first + rows.len() > u32::MAX as usize {
            return Err(Self::Full);
        }
        for (index, row) in (first..).zip(rows) {
            if !row.iter().fold(true, |fits, value| fits & (value.abs() <= LARGEST_COMPONENT)) {
                row.iter()
                    .enumerate()
                    .try_for_each(|(at, x)| Self::check_component(index, at, (*x).into()))?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recalled {
    /// Best first, and the lower index first among equal scores.
    pub hits: Vec<Hit>,
    /// How many rows had their exact score computed. It does not depend on the hardware.
    pub rows_scored: u64,
}

/// In bytes, and the same on every host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    /// What the rows and their index take, without room that is only reserved.
    pub held: u64,
    /// What has been moved so far to make room.
    pub copied: u64,
}

impl std::ops::Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { held: self.held + other.held, copied: self.copied + other.copied }
    }
}

pub trait Vault {
    fn len(&self) -> usize;

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes room for this many more rows.
    fn reserve(&mut self, rows: usize);

    /// Adds all of `rows`, or none if one is refused.
    fn extend(&mut self, rows: &[Row]) -> Result<(), Unscorable>;

    /// The best `k` rows, or all of them when there are fewer.
    fn recall(&mut self, query: &Row, k: usize) -> Result<Recalled, Unscorable>;

    /// The same for each of several queries.
    fn recall_batch(&mut self, queries: &[Row], k: usize) -> Result<Vec<Recalled>, Unscorable> {
        queries.iter().map(|query| self.recall(query, k)).collect()
    }

    fn footprint(&self) -> Footprint;
}
