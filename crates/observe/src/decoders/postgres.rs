//! Decodes what a client sends in PostgreSQL's wire protocol, and counts the statements that it
//! executes. Only their text is kept: passwords, parameter values and COPY data are skipped.

use std::collections::HashSet;

use evidence_harness::sql::STATEMENTS;

use super::decoder::{Decoder, Direction, MOST_KEPT_BYTES, Protocol, Recognition, keep, take};
use super::prepared::Prepared;
use super::tls::{ClientHello, Inside};

pub(super) const PROTOCOL: Protocol = Protocol {
    counter: STATEMENTS,
    new_decoder: |_| Box::<PostgresDecoder>::default(),
    counts_at_the_server: true,
    if_encrypted: "the PostgreSQL connection is encrypted; set PGSSLMODE=disable for this lane, or gate net.round_trips",
    if_unseen: Some(
        "no SQLite, PostgreSQL or MySQL connection was seen; for another database, gate net.round_trips",
    ),
};

/// The codes of a client's first messages, other than a protocol version.
const CANCEL_REQUEST: u32 = 80_877_102;
const SSL_REQUEST: u32 = 80_877_103;
const GSS_REQUEST: u32 = 80_877_104;
const MOST_STARTUP_BYTES: usize = 10_000;
/// Bind, Execute and Close start with names, which are all we need. In a Bind, the parameter values
/// follow them.
const NAME_BYTES: usize = 256;
const MOST_OPEN_PORTALS: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Undecided,
    /// The client has asked for encryption. If the server declines, a plain StartupMessage follows.
    Negotiating,
    /// The header looks like that of a StartupMessage, as Kafka's request for metadata also does.
    Starting,
    Plain,
    Encrypted,
    /// The connection does not speak PostgreSQL's protocol, or only cancels a query.
    Other,
}

#[derive(Default)]
struct PostgresDecoder {
    phase: Phase,
    hello: ClientHello,
    header: Vec<u8>,
    body: Vec<u8>,
    /// How many bytes of the current message's body are still to come. None until its header is
    /// complete.
    remaining: Option<usize>,
    statements: Prepared<String>,
    /// A portal is a statement with its parameters bound. These have not been executed yet.
    portals: Prepared<String>,
    /// A further Execute on one of these only fetches more rows of the same statement.
    running_portals: HashSet<String>,
}

impl Decoder for PostgresDecoder {
    fn wants(&self, direction: Direction) -> bool {
        direction == Direction::Request && !matches!(self.phase, Phase::Encrypted | Phase::Other)
    }

    fn recognition(&self) -> Recognition {
        match self.phase {
            Phase::Plain => Recognition::Readable,
            Phase::Encrypted => Recognition::Encrypted,
            _ => Recognition::Unrecognised,
        }
    }

    /// Calls `executed` with the SQL text of each Query, and of each portal's first Execute.
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], executed: &mut dyn FnMut(&str)) {
        // A client may start TLS directly.
        if self.phase == Phase::Undecided && self.header.is_empty() && self.hello.claims(bytes) {
            self.phase = match self.hello.feed(bytes, None) {
                Some(Some(Inside::Postgres)) => Phase::Encrypted,
                Some(_) => Phase::Other,
                None => Phase::Undecided,
            };
            return;
        }
        while self.wants(direction) {
            let Some(remaining) = self.remaining else {
                // A start-up message begins with a length and a code, and later ones with a type
                // byte and a length.
                let size = if self.phase == Phase::Plain { 5 } else { 8 };
                let missing = size - self.header.len();
                self.header.extend(take(&mut bytes, missing));
                if self.header.len() < size {
                    return;
                }
                self.start_message();
                continue;
            };
            let room = match self.header[0] {
                _ if self.phase == Phase::Starting => MOST_STARTUP_BYTES,
                b'Q' | b'P' => MOST_KEPT_BYTES,
                b'B' | b'E' | b'C' => NAME_BYTES,
                _ => 0,
            };
            let taken = take(&mut bytes, remaining);
            keep(&mut self.body, taken, room);
            self.remaining = Some(remaining - taken.len());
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
                CANCEL_REQUEST => Phase::Other,
                _ if code >> 16 == 3 && (9..=MOST_STARTUP_BYTES).contains(&length) => {
                    Phase::Starting
                }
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
            _ if self.phase == Phase::Starting => {
                // Its body is pairs of a name and a value, and always names the user.
                let is_startup =
                    body.ends_with(b"\0\0") && fields.step_by(2).any(|it| it == "user");
                self.phase = if is_startup { Phase::Plain } else { Phase::Other };
            }
            b'Q' => executed(&field()),
            b'P' => self.statements.insert(short(field()), field().into()),
            b'B' => {
                let (portal, statement) = (field(), field());
                let text = self.statements.get(&short(statement)).cloned();
                self.running_portals.remove(&portal);
                self.portals.insert(portal, text.unwrap_or("(a statement prepared in SQL)".into()));
            }
            b'E' => self.execute(field(), executed),
            b'C' => match field().split_at_checked(1) {
                Some(("S", name)) => drop(self.statements.remove(&short(name.into()))),
                Some((_, name)) => {
                    self.portals.remove(&name.into());
                    self.running_portals.remove(name);
                }
                None => {}
            },
            _ => {}
        }
        self.header.clear();
        self.remaining = None;
    }

    fn execute(&mut self, portal: String, executed: &mut dyn FnMut(&str)) {
        if self.running_portals.contains(&portal) {
            return;
        }
        executed(self.portals.remove(&portal).as_deref().unwrap_or("(a cursor declared in SQL)"));
        // A portal ends with its transaction, with no message that we could follow.
        if self.running_portals.len() >= MOST_OPEN_PORTALS {
            self.running_portals.clear();
        }
        self.running_portals.insert(portal);
    }
}

/// The server, too, reads only the start of a name.
fn short(name: String) -> String {
    name.chars().take(63).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use proptest::prelude::*;

    const ASK_FOR_SSL: &[u8] = b"\0\0\0\x08\x04\xd2\x16\x2f";
    const START_UP: &[u8] = b"\0\0\0\x10\0\x03\0\0user\0a\0\0";

    fn message(kind: u8, body: &[u8]) -> Vec<u8> {
        [&[kind], &(body.len() as u32 + 4).to_be_bytes()[..], body].concat()
    }

    /// The second statement is fetched in three parts.
    fn session(secret: &[u8]) -> Vec<u8> {
        let bind = message(b'B', &[b"\0s1\0", secret].concat());
        let (execute, sync) = (message(b'E', b"\0\0\0\0\x09"), message(b'S', b""));
        let (query, parse) = (message(b'Q', b"SELECT 1\0"), message(b'P', b"s1\0SELECT $1\0\0\0"));
        let opening = [ASK_FOR_SSL, START_UP, &message(b'p', secret), &query, &parse].concat();
        let fetches = [&*bind, &execute, &sync, &execute, &execute].concat();
        [opening, fetches, message(b'd', secret), bind, execute].concat()
    }

    #[test]
    fn tells_encrypted_and_other_traffic_apart() {
        let cancel = b"\0\0\0\x10\x04\xd2\x16\x2e12345678";
        for (bytes, recognition) in [
            ([ASK_FOR_SSL, b"\x16\x03\x01\x02\0\x01\0\x01\xfc"].concat(), Recognition::Encrypted),
            (client_hello(b"..\x0apostgresql.."), Recognition::Encrypted),
            (client_hello(b"..\x08http/1.1"), Recognition::Unrecognised),
            ([ASK_FOR_SSL, cancel].concat(), Recognition::Unrecognised),
            (
                b"\0\0\0\x13\0\x03\0\x01\0\0\0\x07\0\x03app\0\0\0\0\0\0".into(),
                Recognition::Unrecognised,
            ),
            (b"GET / HTTP/1.1\r\n".into(), Recognition::Unrecognised),
        ] {
            assert_eq!(
                [1, 99].map(|piece| send(&PROTOCOL, &bytes, piece).0),
                [recognition; 2],
                "{bytes:?}"
            );
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_do_not_depend_on_how_the_bytes_are_split(piece in 1usize..200, secret: Vec<u8>) {
            let expected = readable(&["SELECT 1", "SELECT $1", "SELECT $1"]);
            prop_assert_eq!(send(&PROTOCOL, &session(&secret), piece), expected);
        }

        #[test]
        fn damage_gives_the_same_outcome_however_it_is_split(damage in damage(), piece in 1usize..9) {
            let bytes = damaged(session(b"secret"), &damage);
            prop_assert_eq!(send(&PROTOCOL, &bytes, piece), send(&PROTOCOL, &bytes, 999));
        }
    }
}
