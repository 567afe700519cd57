//! Exact recall over a vault of Cl(4,1) versors.
//!
//! A vault holds rows of 32 `f32` components. Recall returns the `k` rows with the highest
//! conformal inner product with a query: best first, and the lower index first among equal
//! scores. Every vault here returns the same bits in the same order. [`Bounded`] is the one to use.
//!
//! ```
//! use evidence_long_context::{Bounded, Vault};
//!
//! let mut vault = Bounded::default();
//! vault.extend(&[[1.0; 32], [-1.0; 32], [0.5; 32]])?;
//! let mut query = [0.0; 32];
//! query[0] = 2.0;
//! let hits = vault.recall(&query, 2)?.hits;
//! assert_eq!((hits[0].index, hits[0].score, hits[1].index), (0, 2.0, 2));
//! # Ok::<(), evidence_long_context::Unscorable>(())
//! ```

pub mod algebra;
mod blocks;
mod bounded;
pub mod content;
mod hardware;
pub mod lane;
mod layered;
mod norm_buckets;
pub mod npy;
mod row;
mod scalar;
mod scan;
mod slab;
mod top_k;
mod vault;
mod versors;

pub use bounded::Bounded;
pub use hardware::Hardware;
pub use layered::{HOT_ROWS, Layered};
pub use norm_buckets::NormBuckets;
pub use row::{COMPONENTS, Row};
pub use scalar::Scalar;
pub use scan::Scan;
pub use top_k::Hit;
pub use vault::{Footprint, LARGEST_COMPONENT, Recalled, Unscorable, Vault};
