//! Counts the reads from pipes, terminals and sockets in a way that does not depend on timing.
//!
//! A read returns whatever has arrived, so the same data takes more calls when the writer is slow.
//! We count the calls that it would have taken had the data been there: short reads are one read
//! until they have filled the buffer that the first of them offered. A reply cannot be there before
//! its request, so it always starts a new read.

use std::collections::HashMap;

use super::tracee::Tracee;

#[derive(Default)]
pub(super) struct Streams {
    /// Keyed by inode. The two ends of a pipe share one, and each end of a socket has its own.
    streams: HashMap<u64, Stream>,
    /// For each thread, who wrote to the pipe that it last read.
    heard_from: HashMap<Tracee, Tracee>,
}

#[derive(Default)]
struct Stream {
    /// How much of the latest counted read's buffer is still empty.
    room: u64,
    writer: Option<Tracee>,
    /// The thread that the writer had just heard from, for which this data is a reply.
    replies_to: Option<Tracee>,
}

impl Streams {
    /// Call this at a write's entry, because the data may be read before the write returns.
    pub fn writing(&mut self, writer: Tracee, inode: u64, is_socket: bool) {
        let stream = self.streams.entry(inode).or_default();
        if is_socket {
            stream.room = 0;
        } else {
            stream.writer = Some(writer);
            stream.replies_to = self.heard_from.remove(&writer).or(stream.replies_to);
        }
    }

    /// Whether a read that returned `received` bytes, into a buffer of `offered`, is a new one.
    pub fn is_new_read(&mut self, reader: Tracee, inode: u64, offered: u64, received: u64) -> bool {
        let stream = self.streams.entry(inode).or_default();
        self.heard_from.extend(stream.writer.map(|writer| (reader, writer)));
        if stream.replies_to.take() == Some(reader) {
            stream.room = 0;
        }
        let is_new = received > stream.room;
        let room = stream.room.saturating_add(if is_new { offered } else { 0 });
        stream.room = room.saturating_sub(received);
        is_new
    }
}

#[cfg(test)]
mod tests {
    use nix::unistd::Pid;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn the_count_does_not_depend_on_how_the_data_arrives(
            pieces in prop::collection::vec(1..=64u64, 0..50),
        ) {
            let (mut streams, reader) = (Streams::default(), Tracee(Pid::from_raw(1)));
            let reads = pieces.iter().filter(|it| streams.is_new_read(reader, 7, 64, **it)).count();
            prop_assert_eq!(reads as u64, pieces.iter().sum::<u64>().div_ceil(64));
        }
    }
}
