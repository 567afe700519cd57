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
    /// It speaks this protocol, or may do so, under encryption or compression, which hides the
    /// operations.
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
    /// Takes the server's port, if that is known.
    pub new_decoder: fn(Option<u16>) -> Box<dyn Decoder>,
    /// Whether a measured service's count includes what its clients send it. That is so for a
    /// database, but the requests that a web server answers are not its own doing.
    pub counts_at_the_server: bool,
    /// The reason and advice when the counter is absent because a connection was encrypted.
    pub if_encrypted: &'static str,
    /// The same when no connection was recognised. Of the protocols that share a counter, the
    /// first in the list gives this message. None if the count is then simply zero.
    pub if_unseen: Option<&'static str>,
}

/// A longer statement is cut off here.
pub(super) const MOST_KEPT_BYTES: usize = 1 << 20;

/// Moves up to `most` bytes from the front of `bytes`.
pub(super) fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    let taken;
    (taken, *bytes) = bytes.split_at(most.min(bytes.len()));
    taken
}

/// Appends as much of `bytes` as fits in `most`.
pub(super) fn keep(kept: &mut Vec<u8>, bytes: &[u8], most: usize) {
    kept.extend(&bytes[..bytes.len().min(most.saturating_sub(kept.len()))]);
}

/// Moves bytes into `line` up to the next newline, and returns whether there was one. Only the
/// first `most` bytes of a line are kept.
pub(super) fn take_line(bytes: &mut &[u8], line: &mut Vec<u8>, most: usize) -> bool {
    let end = memchr::memchr(b'\n', bytes);
    keep(line, take(bytes, end.map_or(usize::MAX, |end| end + 1)), most);
    end.is_some()
}
