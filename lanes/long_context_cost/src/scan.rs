use crate::algebra::weights;
use crate::blocks::Blocks;
use crate::top_k::TopK;
use crate::{Hardware, Recalled, Row, Unscorable, Vault};

/// Scores every row, many at a time.
#[derive(Default)]
pub struct Scan {
    rows: Blocks,
    hardware: Hardware,
}

impl Scan {
    pub fn new(hardware: Hardware) -> Self {
        Self { rows: Blocks::default(), hardware }
    }
}

impl Vault for Scan {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
    }

    fn extend(&mut self, rows: &[Row]) -> Result<(), Unscorable> {
        Unscorable::check(rows, self.len())?;
        rows.iter().for_each(|row| self.rows.push(row));
        Ok(())
    }

    fn recall(&mut self, query: &Row, k: usize) -> Result<Recalled, Unscorable> {
        Unscorable::check(&[*query], 0)?;
        let mut top = TopK::new(k);
        self.rows.scan(&self.hardware, &weights(query), &mut top, |position| position as u32);
        Ok(Recalled { hits: top.into_hits(), rows_scored: self.len() as u64 })
    }
}
