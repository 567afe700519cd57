//! Decodes what a client sends in PostgreSQL's wire protocol, and counts the statements that it
//! executes. Only their text is kept: passwords, parameter values and COPY data are skipped.

use std::collections::HashMap;

use evidence_harness::sql::STATEMENTS;

use super::decoder::{Decoder, Direction, Protocol, Recognition};

pub(super) const PROTOCOL: Protocol = Protocol {
    counter: STATEMENTS,
    new_decoder: || Box::<PostgresDecoder>::default(),
    if_encrypted: "the PostgreSQL connection is encrypted; set PGSSLMODE=disable for this lane, or gate net.round_trips",
    if_unseen: "no PostgreSQL connection was seen; for SQLite call `watch` in a worker, and for another server gate net.round_trips",
};

/// The codes with which a client's first message asks for TLS or GSSAPI encryption.
const SSL_REQUEST: u32 = 80_877_103;
const GSS_REQUEST: u32 = 80_877_104;
const MAX_STARTUP_BYTES: usize = 10_000;
/// A longer statement is cut off here.
const MAX_KEPT_BYTES: usize = 1 << 20;
const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Undecided,
    /// The client has asked for encryption. If the server declines, a plain StartupMessage follows.
    Negotiating,
    Plain,
    Encrypted,
    /// The connection does not speak PostgreSQL's protocol.
    Other,
}

#[derive(Default)]
struct PostgresDecoder {
    phase: Phase,
    header: Vec<u8>,
    body: Vec<u8>,
    /// How many bytes of the current message's body are still to come. None until its header is
    /// complete.
    remaining: Option<usize>,
    /// The SQL text of each prepared statement, by name.
    statements: HashMap<String, String>,
    /// The SQL text of each portal (a statement with its parameters bound), by name.
    portals: HashMap<String, String>,
}

impl Decoder for PostgresDecoder {
    fn wants(&self, direction: Direction) -> bool {
        direction == Direction::Request && !matches!(self.phase, Phase::Encrypted | Phase::Other)
    }

    fn recognition(&self) -> Recognition {
        match self.phase {
            Phase::Plain => Recognition::Readable,
            Phase::Encrypted => Recognition::Encrypted,
            Phase::Undecided | Phase::Negotiating | Phase::Other => Recognition::Unrecognised,
        }
    }

    /// Calls `executed` with the SQL text of each Query and each Execute message.
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], executed: &mut dyn FnMut(&str)) {
        let is_first = self.phase == Phase::Undecided && self.header.is_empty();
        // A client may start TLS directly. Its ClientHello then names `postgresql` for ALPN.
        if is_first
            && bytes.first() == Some(&TLS_HANDSHAKE)
            && bytes.windows(11).any(|it| it == b"\x0apostgresql")
        {
            self.phase = Phase::Encrypted;
        }
        while self.wants(direction) {
            let Some(remaining) = self.remaining else {
                // A start-up message begins with a length and a code, and later ones with a type
                // byte and a length.
                let size = if self.phase == Phase::Plain { 5 } else { 8 };
                let (taken, rest) = bytes.split_at(bytes.len().min(size - self.header.len()));
                self.header.extend(taken);
                bytes = rest;
                if self.header.len() < size {
                    return;
                }
                self.start_message();
                continue;
            };
            let (taken, rest) = bytes.split_at(bytes.len().min(remaining));
            let room = match self.header[0] {
                b'Q' | b'P' => MAX_KEPT_BYTES,
                // Bind, Execute and Close start with names, which are all we need. In a Bind, the
                // parameter values follow them.
                b'B' | b'E' | b'C' => 256,
                _ => 0,
            };
            self.body.extend(&taken[..taken.len().min(room - self.body.len())]);
            (bytes, self.remaining) = (rest, Some(remaining - taken.len()));
            if taken.len() < remaining {
                return;
            }
            self.finish_message(executed);
        }
    }
}

impl PostgresDecoder {
    fn start_message(&mut self) {
        let number =
            |at: usize| u32::from_be_bytes(std::array::from_fn(|byte| self.header[at + byte]));
        let length = if self.phase == Phase::Plain {
            (number(1) as usize).saturating_sub(4)
        } else {
            let (length, code) = (number(0) as usize, number(4));
            self.phase = match code {
                SSL_REQUEST | GSS_REQUEST if length == 8 => Phase::Negotiating,
                _ if code >> 16 == 3 && (9..=MAX_STARTUP_BYTES).contains(&length) => Phase::Plain,
                _ if self.phase == Phase::Negotiating => Phase::Encrypted,
                _ => Phase::Other,
            };
            length.saturating_sub(8)
        };
        self.remaining = Some(length);
    }

    fn finish_message(&mut self, executed: &mut dyn FnMut(&str)) {
        let body = std::mem::take(&mut self.body);
        let mut fields =
            body.split(|byte| *byte == 0).map(|field| String::from_utf8_lossy(field).into_owned());
        let mut field = || fields.next().unwrap_or_default();
        match self.header[0] {
            b'Q' => executed(&field()),
            b'P' => drop(self.statements.insert(field(), field())),
            b'B' => {
                let (portal, statement) = (field(), field());
                let text = self
                    .statements
                    .get(&statement)
                    .map_or("(a statement prepared in SQL)", String::as_str);
                self.portals.insert(portal, text.into());
            }
            b'E' => executed(
                self.portals.get(&field()).map_or("(a cursor declared in SQL)", String::as_str),
            ),
            b'C' => match field().split_at_checked(1) {
                Some(("S", name)) => drop(self.statements.remove(name)),
                Some((_, name)) => drop(self.portals.remove(name)),
                None => {}
            },
            _ => {}
        }
        self.header.clear();
        self.remaining = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const ASK_FOR_SSL: &[u8] = b"\0\0\0\x08\x04\xd2\x16\x2f";
    const START_UP: &[u8] = b"\0\0\0\x10\0\x03\0\0user\0a\0\0";

    fn message(kind: u8, body: &[u8]) -> Vec<u8> {
        [&[kind], &(body.len() as u32 + 4).to_be_bytes()[..], body].concat()
    }

    fn follow(bytes: &[u8], piece: usize) -> (Phase, Vec<String>) {
        let (mut decoder, mut texts) = (PostgresDecoder::default(), Vec::new());
        bytes.chunks(piece).for_each(|piece| {
            decoder.feed(Direction::Request, piece, &mut |text| texts.push(text.into()))
        });
        (decoder.phase, texts)
    }

    #[test]
    fn tells_encrypted_and_other_traffic_apart() {
        assert_eq!(
            follow(&[ASK_FOR_SSL, b"\x16\x03\x01\x02\0\x01\0\x01\xfc"].concat(), 99).0,
            Phase::Encrypted
        );
        assert_eq!(follow(b"\x16\x03\x01..\x0apostgresql..", 99).0, Phase::Encrypted);
        assert_eq!(follow(b"GET / HTTP/1.1\r\n", 99).0, Phase::Other);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn counts_do_not_depend_on_how_the_bytes_are_split(piece in 1usize..200, secret: Vec<u8>) {
            let bind = message(b'B', &[b"\0s1\0", &secret[..]].concat());
            let (execute, sync) = (message(b'E', b"\0\0\0\0\0"), message(b'S', b""));
            let session = [
                ASK_FOR_SSL, START_UP, &message(b'p', &secret), &message(b'Q', b"SELECT 1\0"),
                &message(b'P', b"s1\0SELECT $1\0\0\0"), &bind, &execute, &sync, &message(b'd', &secret), &bind, &execute,
            ];
            let expected = ["SELECT 1", "SELECT $1", "SELECT $1"].map(String::from).to_vec();
            prop_assert_eq!(follow(&session.concat(), piece), (Phase::Plain, expected));
        }

        #[test]
        fn noise_gives_the_same_outcome_however_it_is_split(noise in prop::collection::vec(prop::sample::select(&b"\0\0\0\0\x04\x06QPBEC\xff"[..]), 0..200), piece in 1usize..9) {
            let session = [START_UP, &noise].concat();
            prop_assert_eq!(follow(&session, piece), follow(&session, 999));
        }
    }
}
