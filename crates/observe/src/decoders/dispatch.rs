//! Hands each connection's bytes to its decoders, and decides whether their counts are complete.

use std::io;

use super::decoder::{Decoder, Direction, Protocol, Recognition};
use crate::observed::{Gap, Observed};

/// The decoders of one connection, in the order of the protocols. None for a protocol that is not
/// counted at this end of it.
pub struct ConnectionDecoders(Vec<Option<Box<dyn Decoder>>>);

/// Each protocol, with the kinds of connection that it has recognised in one traced program.
pub struct Dispatcher(Vec<(&'static Protocol, Seen)>);

#[derive(Default)]
struct Seen {
    readable: bool,
    encrypted: bool,
    encrypted_in_region: bool,
}

impl Dispatcher {
    pub fn new(protocols: &'static [Protocol]) -> Self {
        Self(protocols.iter().map(|protocol| (protocol, Seen::default())).collect())
    }

    /// `port` is the server's.
    pub fn new_connection(&self, port: Option<u16>, is_at_the_server: bool) -> ConnectionDecoders {
        let decoders = self.0.iter().map(|(protocol, _)| {
            (protocol.counts_at_the_server || !is_at_the_server)
                .then(|| (protocol.new_decoder)(port))
        });
        ConnectionDecoders(decoders.collect())
    }

    pub fn begin_region(&mut self) {
        self.0.iter_mut().for_each(|(_, seen)| seen.encrypted_in_region = false);
    }

    /// Handles one read or write on a connection. `read_bytes` is called only if a decoder wants
    /// them. `count` receives the counter and the label of each operation.
    pub fn feed(
        &mut self,
        ConnectionDecoders(decoders): &mut ConnectionDecoders,
        direction: Direction,
        read_bytes: impl FnOnce() -> io::Result<Vec<u8>>,
        count: &mut dyn FnMut(&str, &str),
    ) -> io::Result<()> {
        let is_wanted = decoders.iter().flatten().any(|decoder| decoder.wants(direction));
        let bytes = if is_wanted { read_bytes()? } else { Vec::new() };
        for (decoder, (protocol, seen)) in decoders.iter_mut().zip(&mut self.0) {
            let Some(decoder) = decoder else { continue };
            if decoder.wants(direction) {
                decoder.feed(direction, &bytes, &mut |label| count(protocol.counter, label));
            } else if direction == Direction::Reply {
                // An unread request may hide an operation, but an unread reply does not.
                continue;
            }
            match decoder.recognition() {
                Recognition::Readable => seen.readable = true,
                Recognition::Encrypted => (seen.encrypted, seen.encrypted_in_region) = (true, true),
                Recognition::Unrecognised => {}
            }
        }
        Ok(())
    }

    /// Keeps a decoder's counter only if every operation of the region could have been seen: a
    /// readable connection has been recognised, and no encrypted one was used in the region.
    /// Otherwise the count might be too low, so the counter is marked absent.
    pub fn end_region(&self, observed: &mut Observed) {
        for (protocol, _) in &self.0 {
            let counter = protocol.counter;
            let first_with = |test: fn(&Seen) -> bool| {
                let found = self.0.iter().find(|(it, seen)| it.counter == counter && test(seen));
                found.map(|(protocol, _)| protocol)
            };
            let hidden = first_with(|seen| seen.encrypted_in_region);
            let unseen = protocol.if_unseen.filter(|_| first_with(|seen| seen.readable).is_none());
            let encrypted = hidden.or_else(|| unseen.and(first_with(|seen| seen.encrypted)));
            let Some(reason) = encrypted.map(|it| it.if_encrypted).or(unseen) else {
                observed.counts.entry(counter.into()).or_default();
                continue;
            };
            observed.counts.remove(counter);
            observed.absent.entry(counter.into()).or_insert_with(|| reason.into());
            let gap = if hidden.is_some() { Gap::Encrypted } else { Gap::NoTraffic };
            observed.gaps.insert(counter.into(), gap);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decoders::postgres;

    const POSTGRES: Protocol = postgres::PROTOCOL;
    const REPLIES: Protocol = Protocol {
        new_decoder: |_| Box::new(CountsReplies(Recognition::Unrecognised)),
        if_unseen: Some("no replies"),
        ..POSTGRES
    };

    struct CountsReplies(Recognition);

    impl Decoder for CountsReplies {
        fn wants(&self, direction: Direction) -> bool {
            direction == Direction::Reply
        }

        fn feed(&mut self, _: Direction, bytes: &[u8], count: &mut dyn FnMut(&str)) {
            self.0 = Recognition::Readable;
            count(&String::from_utf8_lossy(bytes));
        }

        fn recognition(&self) -> Recognition {
            self.0
        }
    }

    fn reason_for_absence(dispatcher: &Dispatcher) -> Option<String> {
        let mut observed = Observed::default();
        dispatcher.end_region(&mut observed);
        let reason = observed.absent.remove(POSTGRES.counter);
        assert_eq!(observed.counts.contains_key(POSTGRES.counter), reason.is_none());
        reason
    }

    #[test]
    fn replies_are_read_only_for_a_decoder_that_wants_them() -> io::Result<()> {
        let mut alone = Dispatcher::new(&[POSTGRES]);
        let unwanted = || Err(io::Error::other("the reply was read"));
        alone.feed(
            &mut alone.new_connection(None, false),
            Direction::Reply,
            unwanted,
            &mut |_, _| (),
        )?;

        let (mut both, mut labels) = (Dispatcher::new(&[POSTGRES, REPLIES]), Vec::new());
        assert_eq!(reason_for_absence(&both).as_deref(), POSTGRES.if_unseen);
        let mut count = |_: &str, label: &str| labels.push(label.to_string());
        both.feed(
            &mut both.new_connection(None, false),
            Direction::Reply,
            || Ok("OK".into()),
            &mut count,
        )?;
        assert_eq!((labels, reason_for_absence(&both)), (vec!["OK".into()], None));
        Ok(())
    }

    #[test]
    fn an_encrypted_connection_hides_the_count_only_in_regions_that_send_on_it() -> io::Result<()> {
        let mut dispatcher = Dispatcher::new(&[POSTGRES]);
        let (mut plain, mut tls) =
            (dispatcher.new_connection(None, false), dispatcher.new_connection(None, false));
        let mut region = |connection: &mut ConnectionDecoders, direction, bytes: &[u8]| {
            dispatcher.begin_region();
            let fed = dispatcher.feed(connection, direction, || Ok(bytes.into()), &mut |_, _| ());
            fed.map(|()| reason_for_absence(&dispatcher))
        };
        let hidden = Some(POSTGRES.if_encrypted.to_string());
        assert_eq!(
            region(&mut tls, Direction::Request, b"\x16\x03\x01\0\x0b\x0apostgresql")?,
            hidden
        );
        assert_eq!(
            region(&mut plain, Direction::Request, b"\0\0\0\x10\0\x03\0\0user\0a\0\0")?,
            None
        );
        assert_eq!(region(&mut tls, Direction::Reply, b"...")?, None);
        assert_eq!(region(&mut tls, Direction::Request, b"...")?, hidden);
        Ok(())
    }
}
