//! The interface that each protocol implements.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// From the client to the server, whichever of the two is being traced.
    Request,
    /// From the server to the client.
    Reply,
}

/// What a decoder has concluded about its connection so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recognition {
    /// It speaks another protocol, or too few bytes have arrived to tell.
    Unrecognised,
    /// It speaks this protocol in plain text, so every operation is counted.
    Readable,
    /// It speaks this protocol under encryption, which hides the operations.
    Encrypted,
}

/// Parses one connection from its first observed byte. The connection may speak any protocol.
pub trait Decoder: Send {
    /// Whether the next bytes in `direction` are needed. Copying them out of the traced process
    /// is slow, and is skipped when no decoder wants them. So return false for good as soon as
    /// the connection turns out to be encrypted or to speak another protocol.
    fn wants(&self, direction: Direction) -> bool;

    /// Takes the next bytes of a wanted direction, which may start and end anywhere in a message.
    /// Calls `count` once for each operation that they complete, with its label.
    fn feed(&mut self, direction: Direction, bytes: &[u8], count: &mut dyn FnMut(&str));

    fn recognition(&self) -> Recognition;
}

/// Describes one protocol to the tracer.
pub struct Protocol {
    /// The counter that its operations add to. Several protocols may share one.
    pub counter: &'static str,
    pub new_decoder: fn() -> Box<dyn Decoder>,
    /// The reason and advice when the counter is absent because a connection was encrypted.
    pub if_encrypted: &'static str,
    /// The same when no connection was recognised. Of the protocols that share a counter, the
    /// first in the list gives this message.
    pub if_unseen: &'static str,
}
