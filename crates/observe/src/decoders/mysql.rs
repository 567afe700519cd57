//! Decodes the protocol of MySQL and MariaDB, and counts the statements that a client executes.
//!
//! Of the server's side it reads only the greeting, and the number that a prepared statement gets.

use std::sync::Arc;

use evidence_harness::sql::STATEMENTS;

use super::decoder::{Decoder, Direction, MOST_KEPT_BYTES, Protocol, Recognition, keep, take};
use super::prepared::Prepared;

pub(super) const PROTOCOL: Protocol = Protocol {
    counter: STATEMENTS,
    new_decoder: |_| Box::<MySqlDecoder>::default(),
    counts_at_the_server: true,
    if_encrypted: "the MySQL connection is encrypted or compressed; turn that off for this lane, as with ssl-mode=DISABLED, or gate net.round_trips",
    if_unseen: super::postgres::PROTOCOL.if_unseen,
};

const PROTOCOL_VERSION: u8 = 10;
const MOST_GREETING_BYTES: usize = 1024;

// Capability flags, which apply where both sides set them.
const COMPRESS: u32 = 1 << 5;
const SSL: u32 = 1 << 11;
const ZSTD: u32 = 1 << 26;
const QUERY_ATTRIBUTES: u32 = 1 << 27;

// The first byte of a command.
const QUERY: u8 = 0x03;
const PREPARE: u8 = 0x16;
const EXECUTE: u8 = 0x17;
const CLOSE: u8 = 0x19;
const BULK_EXECUTE: u8 = 0xfa;
/// MariaDB's clients execute "the statement just prepared" under this number, without waiting.
const LATEST_STATEMENT: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// The server speaks first.
    #[default]
    Greeting,
    /// Holds the server's capabilities.
    Login(u32),
    /// Holds the capabilities that both sides have.
    Commands(u32),
    Hidden,
    Other,
}

/// Reassembles the packets of one direction.
#[derive(Default)]
struct Packets {
    /// Three bytes of length, and a sequence number that is zero for a new command.
    header: Vec<u8>,
    received: usize,
    payload: Vec<u8>,
}

impl Packets {
    /// The sequence number and the first `most` bytes of the next packet that `bytes` complete.
    fn next(&mut self, bytes: &mut &[u8], most: usize) -> Option<(u8, Vec<u8>)> {
        let missing = 4 - self.header.len();
        self.header.extend(take(bytes, missing));
        let length = self.length()?;
        let taken = take(bytes, length - self.received);
        keep(&mut self.payload, taken, most);
        self.received += taken.len();
        let Self { header, payload, .. } =
            (self.received == length).then(|| std::mem::take(self))?;
        Some((header[3], payload))
    }

    fn length(&self) -> Option<usize> {
        let &[low, middle, high, _] = &self.header[..] else { return None };
        Some(u32::from_le_bytes([low, middle, high, 0]) as usize)
    }
}

#[derive(Default)]
struct MySqlDecoder {
    phase: Phase,
    requests: Packets,
    replies: Packets,
    /// Sequence numbers wrap, so after 255 a zero continues the upload of a file.
    last_sequence: u8,
    statements: Prepared<u32>,
    awaits_number: bool,
}

impl Decoder for MySqlDecoder {
    fn wants(&self, direction: Direction) -> bool {
        match (self.phase, direction) {
            (Phase::Hidden | Phase::Other, _) => false,
            (phase, Direction::Reply) => phase == Phase::Greeting || self.awaits_number,
            (_, Direction::Request) => true,
        }
    }

    fn recognition(&self) -> Recognition {
        match self.phase {
            Phase::Commands(_) => Recognition::Readable,
            Phase::Hidden => Recognition::Encrypted,
            _ => Recognition::Unrecognised,
        }
    }

    fn feed(&mut self, direction: Direction, mut bytes: &[u8], executed: &mut dyn FnMut(&str)) {
        while self.wants(direction) && !bytes.is_empty() {
            match (direction, self.phase) {
                (Direction::Request, Phase::Greeting) => self.phase = Phase::Other,
                (Direction::Request, _) => {
                    if let Some((sequence, payload)) =
                        self.requests.next(&mut bytes, MOST_KEPT_BYTES)
                    {
                        self.on_request(sequence, &payload, executed);
                    }
                }
                (Direction::Reply, _) => self.read_reply(&mut bytes),
            }
        }
    }
}

impl MySqlDecoder {
    fn read_reply(&mut self, bytes: &mut &[u8]) {
        let packet = self.replies.next(bytes, MOST_GREETING_BYTES);
        match (self.phase, packet) {
            (Phase::Greeting, Some((sequence, greeting))) => {
                let offered = server_capabilities(&greeting).filter(|_| sequence == 0);
                self.phase = offered.map_or(Phase::Other, Phase::Login);
            }
            (Phase::Greeting, None) if self.replies.length() > Some(MOST_GREETING_BYTES) => {
                self.phase = Phase::Other;
            }
            (_, Some((_, reply))) => {
                self.awaits_number = false;
                let latest = self.statements.get(&LATEST_STATEMENT).cloned();
                if let ([0, rest @ ..], Some(text)) = (&reply[..], latest) {
                    self.statements.insert(number_at_start(rest), text);
                }
            }
            (_, None) => {}
        }
    }

    fn on_request(&mut self, sequence: u8, payload: &[u8], executed: &mut dyn FnMut(&str)) {
        let is_command = sequence == 0 && self.last_sequence != u8::MAX;
        self.last_sequence = sequence;
        let text = |bytes| Arc::<str>::from(String::from_utf8_lossy(bytes));
        match (self.phase, payload) {
            (Phase::Login(offered), _) => {
                let agreed = offered & number_at_start(payload);
                let is_hidden = agreed & (SSL | COMPRESS | ZSTD) != 0;
                self.phase = if is_hidden { Phase::Hidden } else { Phase::Commands(agreed) };
            }
            _ if !is_command => {}
            (Phase::Commands(agreed), [QUERY, rest @ ..]) if agreed & QUERY_ATTRIBUTES != 0 => {
                executed(&text(after_attributes(rest).unwrap_or(b"(a statement with attributes)")));
            }
            (_, [QUERY, rest @ ..]) => executed(&text(rest)),
            (_, [PREPARE, rest @ ..]) => {
                self.statements.insert(LATEST_STATEMENT, text(rest));
                (self.awaits_number, self.replies) = (true, Packets::default());
            }
            (_, [EXECUTE | BULK_EXECUTE, rest @ ..]) => {
                let known = self.statements.get(&number_at_start(rest));
                executed(known.map_or("(a prepared statement)", |text| text));
            }
            (_, [CLOSE, rest @ ..]) => drop(self.statements.remove(&number_at_start(rest))),
            _ => {}
        }
    }
}

fn number_at_start(bytes: &[u8]) -> u32 {
    bytes.first_chunk().copied().map_or(0, u32::from_le_bytes)
}

/// None if this is no greeting.
fn server_capabilities(greeting: &[u8]) -> Option<u32> {
    let [PROTOCOL_VERSION, rest @ ..] = greeting else { return None };
    let (version, rest) = rest.split_at(memchr::memchr(0, rest)?);
    // The two halves lie after the connection's number and nonce, and after its status.
    let half =
        |at: usize| rest.get(at..)?.first_chunk().map(|it| u32::from(u16::from_le_bytes(*it)));
    version.first().filter(|it| it.is_ascii_digit()).and(Some(half(14)? | half(19)? << 16))
}

/// Since MySQL 8.0.23, named values such as a trace's id may come before a query's text.
fn after_attributes(mut bytes: &[u8]) -> Option<&[u8]> {
    let count = length_encoded(&mut bytes)?;
    length_encoded(&mut bytes)?;
    if count == 0 {
        return Some(bytes);
    }
    let nulls = bytes.split_off(..count.div_ceil(8))?;
    bytes.split_off_first()?;
    let mut kinds = Vec::new();
    for _ in 0..count {
        kinds.push(bytes.split_off(..2)?[0]);
        let name = length_encoded(&mut bytes)?;
        bytes.split_off(..name)?;
    }
    for (_, kind) in kinds.iter().enumerate().filter(|(at, _)| nulls[at / 8] >> (at % 8) & 1 == 0) {
        // Numbers have a fixed size, and every other kind of value starts with its length.
        let size = match kind {
            1 => 1,
            2 | 13 => 2,
            3 | 4 | 9 => 4,
            5 | 8 => 8,
            _ => length_encoded(&mut bytes)?,
        };
        bytes.split_off(..size)?;
    }
    Some(bytes)
}

fn length_encoded(bytes: &mut &[u8]) -> Option<usize> {
    let size = match *bytes.split_off_first()? {
        0xfc => 2,
        0xfd => 3,
        0xfe => 8,
        small => return Some(small.into()),
    };
    Some(bytes.split_off(..size)?.iter().rfold(0, |value, byte| value << 8 | usize::from(*byte)))
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::Direction::{Reply, Request};
    use super::*;
    use proptest::prelude::*;

    fn packet(sequence: u8, payload: &[u8]) -> Vec<u8> {
        [&(payload.len() as u32).to_le_bytes()[..3], &[sequence], payload].concat()
    }

    fn opening(capabilities: u32) -> Vec<(Direction, Vec<u8>)> {
        let greeting = b"\x0a8.4.0\0iiiinnnnnnnn\0\xff\xffcss\xff\xff";
        let login = [&capabilities.to_le_bytes()[..], b"user\0password"].concat();
        vec![(Reply, packet(0, greeting)), (Request, packet(1, &login))]
    }

    fn session(secret: &[u8]) -> Vec<(Direction, Vec<u8>)> {
        let execute = |number: &[u8]| packet(0, &[&[EXECUTE], number, secret].concat());
        let upload = (2..=256).map(|sequence| packet(sequence as u8, b"\x03SELECT 'in a file'"));
        let turns = [
            (Request, [packet(0, b"\x03SELECT 1"), packet(0, b"\x16SELECT ?")].concat()),
            (Reply, [packet(1, b"\0\x07\0\0\0\0\0\0\0\0\0\0"), packet(2, secret)].concat()),
            (Request, [execute(b"\x07\0\0\0"), execute(&[0xff; 4]), packet(0, b"\x0e")].concat()),
            (Request, upload.collect::<Vec<_>>().concat()),
        ];
        [opening(0), turns.into()].concat()
    }

    #[test]
    fn tells_hidden_and_other_traffic_apart() {
        for capability in [SSL, COMPRESS, ZSTD] {
            assert_eq!(follow(&PROTOCOL, &opening(capability), 99).0, Recognition::Encrypted);
        }
        let smtp = [(Reply, b"220 mail ready\r\n".into()), (Request, packet(0, b"\x03SELECT 1"))];
        assert_eq!(follow(&PROTOCOL, &smtp, 99), (Recognition::Unrecognised, vec![]));
    }

    #[test]
    fn attributes_are_left_out_of_the_text() {
        let queries = [
            packet(0, b"\x03\0\x01SELECT 1"),
            packet(
                0,
                b"\x03\x03\x01\x04\x01\xfe\0\x01a\x08\0\x01b\x03\0\x01c\x06secret12345678SELECT 2",
            ),
        ];
        let turns = [opening(QUERY_ATTRIBUTES), vec![(Request, queries.concat())]].concat();
        assert_eq!(follow(&PROTOCOL, &turns, 99), readable(&["SELECT 1", "SELECT 2"]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_do_not_depend_on_how_the_bytes_are_split(piece in 1usize..200, secret: Vec<u8>) {
            let expected = readable(&["SELECT 1", "SELECT ?", "SELECT ?"]);
            prop_assert_eq!(follow(&PROTOCOL, &session(&secret), piece), expected);
        }

        #[test]
        fn damage_gives_the_same_outcome_however_it_is_split(turn in 0..5usize, damage in damage(), piece in 1usize..9) {
            let mut turns = session(b"secret");
            turns[turn].1 = damaged(turns[turn].1.clone(), &damage);
            prop_assert_eq!(follow(&PROTOCOL, &turns, piece), follow(&PROTOCOL, &turns, 9999));
        }

        #[test]
        fn any_bytes_in_place_of_attributes_leave_an_end_of_them_or_nothing(bytes: Vec<u8>) {
            prop_assert!(after_attributes(&bytes).is_none_or(|text| bytes.ends_with(text)));
        }
    }
}
