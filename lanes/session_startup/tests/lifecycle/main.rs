//! Every rule of the lifecycle, on a real disk with the real zlib tool, in both layouts.

mod durability;
mod maintenance;
mod sessions;
mod world;
