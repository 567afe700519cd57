//! Counts the round trips on each connection, and passes its bytes to the decoders.
//!
//! Connections are followed outside regions too, because a program often connects and prepares its
//! statements before the region begins.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::SocketAddr;

use evidence_model::metric::catalogue::ROUND_TRIPS;

use super::socket_ends::Ends;
use super::tally::Tally;
use super::tracee::Tracee;
use crate::Observed;
use crate::decoders::{ConnectionDecoders, Direction, Dispatcher, PROTOCOLS};

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    /// It was inherited, or is one of a pair. Whichever end speaks first is the client.
    #[default]
    Undecided,
    Client,
    /// A service has accepted it. Its requests count here unless a traced process sends them.
    Accepted(Option<SocketAddr>),
    /// A server whose requests are counted at the sender, or not at all.
    Answering,
}

#[derive(Default)]
struct Connection {
    peer: Option<String>,
    role: Role,
    /// A signal interrupted its `connect`, which the kernel may enter again.
    is_connecting: bool,
    has_sent: bool,
    awaits_reply: bool,
    /// Made at its first bytes, when its role is known.
    decoders: Option<ConnectionDecoders>,
}

pub(super) struct Network {
    /// Keyed by inode, which unlike a descriptor stays the same across `dup` and `fork`. None for a
    /// socket that is not followed, such as UDP.
    sockets: HashMap<u64, Option<Connection>>,
    dispatcher: Dispatcher,
    /// The local address of each TCP connection that a traced service has made.
    own_clients: HashSet<SocketAddr>,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            sockets: HashMap::new(),
            dispatcher: Dispatcher::new(PROTOCOLS),
            own_clients: HashSet::new(),
        }
    }
}

impl Network {
    /// Returns whether a socket is followed. `is_connection` decides that when it is first seen.
    pub fn follow(&mut self, inode: u64, is_connection: impl FnOnce() -> bool) -> bool {
        self.sockets
            .entry(inode)
            .or_insert_with(|| is_connection().then(Default::default))
            .is_some()
    }

    fn connection(&mut self, inode: u64) -> Option<&mut Connection> {
        self.sockets.get_mut(&inode)?.as_mut()
    }

    pub fn begin(&mut self) {
        self.sockets.values_mut().flatten().for_each(|connection| connection.awaits_reply = false);
        self.dispatcher.begin_region();
    }

    pub fn connecting(&mut self, inode: u64, peer: Option<String>) {
        if let Some(connection) = self.connection(inode) {
            (connection.peer, connection.role) = (peer, Role::Client);
        }
    }

    /// Notes that a `connect` has returned. False if it only went on with an interrupted one.
    pub fn is_new_connect(&mut self, inode: u64, was_interrupted: bool) -> bool {
        let connection = self.connection(inode);
        connection.is_none_or(|it| !std::mem::replace(&mut it.is_connecting, was_interrupted))
    }

    /// `ends` are given if the program is a service, and `is_traced` tells its own processes.
    pub fn accepted(
        &mut self,
        inode: u64,
        ends: Option<Option<Ends>>,
        is_traced: impl Fn(Tracee) -> bool,
    ) {
        let role = match ends {
            Some(Some(Ends::Unix { peer })) if is_traced(peer) => Role::Answering,
            Some(Some(Ends::Tcp { remote, .. })) => Role::Accepted(Some(remote)),
            Some(_) => Role::Accepted(None),
            None => Role::Answering,
        };
        self.connection(inode).into_iter().for_each(|connection| connection.role = role);
    }

    /// Call this at a write's entry and not at its exit, because another thread may read the reply
    /// before the write returns. `ends` is called for a client's first write.
    pub fn sending(&mut self, inode: u64, ends: impl FnOnce() -> Option<Ends>) {
        let Some(connection) = self.connection(inode) else { return };
        if connection.role == Role::Undecided {
            connection.role = Role::Client;
        }
        connection.awaits_reply = connection.role == Role::Client;
        if connection.awaits_reply
            && !std::mem::replace(&mut connection.has_sent, true)
            && let Some(Ends::Tcp { local, .. }) = ends()
        {
            self.own_clients.insert(local);
        }
    }

    /// Counts a round trip if this is a client's first read since it wrote.
    pub fn received(&mut self, inode: u64, tally: &mut Tally) {
        let Some(Some(connection)) = self.sockets.get_mut(&inode) else { return };
        connection.role = match connection.role {
            Role::Undecided => Role::Answering,
            // The client has written by now, so its address is known if it is one of ours.
            Role::Accepted(Some(client)) if self.own_clients.remove(&client) => Role::Answering,
            Role::Accepted(_) => Role::Accepted(None),
            role => role,
        };
        if std::mem::take(&mut connection.awaits_reply) {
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
        is_read: bool,
        payload: impl FnOnce() -> io::Result<Vec<u8>>,
        tally: &mut Tally,
    ) -> io::Result<()> {
        let Some(Some(connection)) = self.sockets.get_mut(&inode) else { return Ok(()) };
        let is_server = match connection.role {
            Role::Client => false,
            Role::Accepted(_) => true,
            Role::Undecided | Role::Answering => return Ok(()),
        };
        let direction = if is_server == is_read { Direction::Request } else { Direction::Reply };
        let decoders = connection.decoders.get_or_insert_with(|| {
            let port = connection.peer.as_ref().and_then(|peer| peer.parse::<SocketAddr>().ok());
            self.dispatcher.new_connection(port.map(|it| it.port()), is_server)
        });
        self.dispatcher
            .feed(decoders, direction, payload, &mut |counter, label| tally.add(counter, label, 1))
    }

    /// Marks the decoders' counters as absent where they may be incomplete.
    pub fn end(&self, observed: &mut Observed) {
        self.dispatcher.end_region(observed);
    }
}
