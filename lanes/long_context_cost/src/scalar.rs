use crate::algebra::inner_product;
use crate::slab::Slab;
use crate::{Footprint, Hit, Recalled, Row, Unscorable, Vault};

/// The reference: two full geometric products for each row, then a sort.
#[derive(Default)]
pub struct Scalar {
    rows: Slab<Row>,
}

impl Vault for Scalar {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn reserve(&mut self, rows: usize) {
        self.rows.reserve(self.len() + rows);
    }

    fn extend(&mut self, rows: &[Row]) -> Result<(), Unscorable> {
        Unscorable::check(rows, self.len())?;
        rows.iter().for_each(|row| self.rows.push(*row));
        Ok(())
    }

    fn recall(&mut self, query: &Row, k: usize) -> Result<Recalled, Unscorable> {
        Unscorable::check(&[*query], 0)?;
        let scored = self.rows.iter().enumerate();
        let mut hits =
            scored.map(|(index, row)| Hit { index, score: inner_product(row, query) }).collect();
        keep_best(&mut hits, k);
        Ok(Recalled { hits, rows_scored: self.len() as u64 })
    }

    fn footprint(&self) -> Footprint {
        self.rows.footprint()
    }
}

/// A stable sort, so equal scores stay in the order of their indices.
pub(crate) fn keep_best(hits: &mut Vec<Hit>, k: usize) {
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(k);
}
