//! Counts the round trips on each connection, and passes its bytes to the decoders.
//!
//! Connections are followed outside regions too, because a program often connects and prepares its
//! statements before the region begins.

use std::collections::HashMap;
use std::io;

use evidence_model::metric::catalogue::ROUND_TRIPS;

use super::tally::Tally;
use crate::Observed;
use crate::decoders::{ConnectionDecoders, Direction, Dispatcher, PROTOCOLS};

pub(super) struct Connection {
    pub peer: Option<String>,
    /// Whether the program accepted the connection, and so is its server and not its client.
    pub is_inbound: bool,
    awaits_reply: bool,
    decoders: ConnectionDecoders,
}

pub(super) struct Network {
    /// Keyed by inode, which unlike a descriptor stays the same across `dup` and `fork`. None for a
    /// socket that is not followed, such as UDP.
    sockets: HashMap<u64, Option<Connection>>,
    dispatcher: Dispatcher,
}

impl Default for Network {
    fn default() -> Self {
        Self { sockets: HashMap::new(), dispatcher: Dispatcher::new(PROTOCOLS) }
    }
}

impl Network {
    /// Returns whether a socket is followed. `is_connection` decides that when it is first seen.
    pub fn follow(&mut self, inode: u64, is_connection: impl FnOnce() -> bool) -> bool {
        let new_connection = || Connection {
            peer: None,
            is_inbound: false,
            awaits_reply: false,
            decoders: self.dispatcher.new_connection(),
        };
        self.sockets.entry(inode).or_insert_with(|| is_connection().then(new_connection)).is_some()
    }

    pub fn connection(&mut self, inode: u64) -> Option<&mut Connection> {
        self.sockets.get_mut(&inode)?.as_mut()
    }

    pub fn begin(&mut self) {
        self.sockets.values_mut().flatten().for_each(|connection| connection.awaits_reply = false);
        self.dispatcher.begin_region();
    }

    /// Call this at a write's entry and not at its exit, because another thread may read the reply
    /// before the write returns.
    pub fn sending(&mut self, inode: u64) {
        if let Some(connection) = self.connection(inode) {
            connection.awaits_reply = !connection.is_inbound;
        }
    }

    /// Counts a round trip if this is a client's first read since it wrote.
    pub fn received(&mut self, inode: u64, tally: &mut Tally) {
        if let Some(connection) = self.connection(inode)
            && std::mem::take(&mut connection.awaits_reply)
        {
            tally.add(
                ROUND_TRIPS,
                connection.peer.as_deref().unwrap_or("(an inherited socket)"),
                1,
            );
        }
    }

    /// Passes one read or write to the connection's decoders. `payload` copies its bytes out of
    /// the traced process, and is called only if a decoder wants them.
    pub fn decode(
        &mut self,
        inode: u64,
        direction: Direction,
        payload: impl FnOnce() -> io::Result<Vec<u8>>,
        tally: &mut Tally,
    ) -> io::Result<()> {
        let Some(Some(connection)) = self.sockets.get_mut(&inode) else { return Ok(()) };
        let mut count = |counter: &str, label: &str| tally.add(counter, label, 1);
        self.dispatcher.feed(&mut connection.decoders, direction, payload, &mut count)
    }

    /// Marks the decoders' counters as absent where they may be incomplete.
    pub fn end(&self, observed: &mut Observed) {
        self.dispatcher.end_region(observed);
    }
}
