//! Decoders of wire protocols. A decoder is a pure function of the bytes on one connection: it
//! makes no system calls, so it is built and tested on every platform.
//!
//! To add one, write a file that implements [`Decoder`] and describes it in a [`Protocol`], and
//! list that in [`PROTOCOLS`].

mod decoder;
mod dispatch;
mod http;
mod mysql;
mod postgres;
mod prepared;
mod redis;
#[cfg(test)]
mod testing;
mod tls;

pub use decoder::{Decoder, Direction, Protocol, Recognition};
pub use dispatch::{ConnectionDecoders, Dispatcher};

/// Every connection is offered to a decoder of each of these.
pub const PROTOCOLS: &[Protocol] =
    &[postgres::PROTOCOL, mysql::PROTOCOL, redis::PROTOCOL, http::PROTOCOL];
