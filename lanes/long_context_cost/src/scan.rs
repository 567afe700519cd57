use crate::algebra::weights;
use crate::blocks::Blocks;
use crate::{Footprint, Hardware, Recalled, Row, Unscorable, Vault};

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
        self.rows.turn_around();
        Ok(self.rows.recall(&self.hardware, &weights(query), k))
    }

    fn footprint(&self) -> Footprint {
        self.rows.footprint()
    }
}
