//! What a vault stores.

pub const COMPONENTS: usize = 32;
pub type Row = [f32; COMPONENTS];
