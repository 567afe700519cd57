//! Turns and statements on each connection. Connections are followed outside the region too,
//! because they are often opened, and statements prepared, before it.

use std::collections::HashMap;

use evidence_harness::sql::STATEMENTS;

use super::postgres::{Protocol, Stream};
use super::tally::Tally;
use crate::{Observed, ROUND_TRIPS};

#[derive(Default)]
pub(super) struct Connection {
    pub peer: Option<String>,
    /// The program accepted it, so it answers there instead of asking.
    pub is_inbound: bool,
    awaits_reply: bool,
    pub requests: Stream,
}

#[derive(Default)]
pub(super) struct Network {
    /// By inode, which stays the same across `dup` and `fork`. None for a socket that is not
    /// followed, such as UDP or our own protocol.
    pub sockets: HashMap<u64, Option<Connection>>,
    saw_plain_sql: bool,
    saw_encrypted_sql: bool,
    region_had_encrypted_sql: bool,
}

impl Network {
    pub fn connection(&mut self, inode: u64) -> Option<&mut Connection> {
        self.sockets.get_mut(&inode)?.as_mut()
    }

    pub fn begin(&mut self) {
        self.sockets.values_mut().flatten().for_each(|connection| connection.awaits_reply = false);
        self.region_had_encrypted_sql = false;
    }

    /// Noted as the write starts, since another thread may read the reply before it returns.
    pub fn sending(&mut self, inode: u64) {
        if let Some(connection) = self.connection(inode) {
            connection.awaits_reply = !connection.is_inbound;
        }
    }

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

    /// Bytes from the client's side of the connection.
    pub fn request(&mut self, inode: u64, bytes: &[u8], tally: &mut Tally) {
        let Some(connection) = self.connection(inode) else { return };
        connection.requests.feed(bytes, &mut |statement| tally.add(STATEMENTS, statement, 1));
        match connection.requests.protocol {
            Protocol::Plain => self.saw_plain_sql = true,
            Protocol::Encrypted => {
                (self.saw_encrypted_sql, self.region_had_encrypted_sql) = (true, true)
            }
            _ => {}
        }
    }

    /// Statements are a count only if we could have seen every one.
    pub fn qualify(&self, observed: &mut Observed) {
        if self.saw_plain_sql && !self.region_had_encrypted_sql {
            observed.counts.entry(STATEMENTS.into()).or_default();
            return;
        }
        let reason = match self.saw_encrypted_sql {
            true => {
                "the PostgreSQL connection is encrypted; set PGSSLMODE=disable for this lane, or gate net.round_trips"
            }
            false => {
                "no PostgreSQL connection was seen; for SQLite call `watch` in a worker, and for another server gate net.round_trips"
            }
        };
        observed.counts.remove(STATEMENTS);
        observed.absent.insert(STATEMENTS.into(), reason.into());
    }
}
