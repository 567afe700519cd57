//! A memory store that returns a page of memories, each with its relations.
//!
//! [`Service`] holds the rules and the authorisation, [`Storage`] is the port that it reads
//! through, and [`SqliteStore`] is the adapter.
//!
//! ```
//! use evidence_relation_hydration::*;
//!
//! let store = SqliteStore::open(":memory:")?;
//! let id = "mem_67e55044-10b1-426f-9247-bb680e5fe0c8".parse()?;
//! store.add_memory(&Memory { id, scope: "project:a".into(), ..Memory::default() })?;
//! let service = Service { storage: store, policy: AllowedScopes::any() };
//! let page = service.hydrate(&[id], Options::default())?;
//! assert_eq!((page[0].memory.id, page[0].relations.len()), (id, 0));
//! # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
//! ```

mod cause;
pub mod lane;
mod model;
mod policy;
pub mod ring;
mod service;
mod sqlite;
mod storage;

pub use cause::Cause;
pub use model::{Memory, MemoryId, NotAMemoryId, Relation, RelationKind};
pub use policy::{Access, AllowedScopes, Policy};
pub use service::{Hydrated, HydrationError, MAX_LIMIT, MAX_PAGE, Options, Service};
pub use sqlite::SqliteStore;
pub use storage::{MAX_ID_BATCH, Storage, WithoutIdBatches};
