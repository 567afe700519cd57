//! What lies on disk around a lane: its file, its stored results, and the trees of old revisions.

mod folders;
pub mod lane_file;
mod revision;
pub mod schema;
pub mod store;
mod stray_lanes;

pub use folders::{BuiltIn, Project, is_plain_name};
pub use revision::Revision;
