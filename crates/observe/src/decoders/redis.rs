//! Decodes the commands that a client sends in RESP, the protocol of Redis and Valkey. A label has
//! the command and the shape of its key, and nothing else of its arguments.

use evidence_model::metric::catalogue::REDIS_COMMANDS;

use super::decoder::{Decoder, Direction, Protocol, Recognition, keep, take, take_line};
use super::tls::{ClientHello, Inside};

pub(super) const PROTOCOL: Protocol = Protocol {
    counter: REDIS_COMMANDS,
    new_decoder: |port| Box::new(RedisDecoder { port, ..Default::default() }),
    counts_at_the_server: true,
    if_encrypted: "a connection that may be to Redis is encrypted; use redis:// instead of rediss:// for this lane, or gate net.round_trips",
    if_unseen: Some("no Redis connection was seen; to show that there is none, gate net.connect"),
};

const MOST_WORD_BYTES: usize = 256;
const LONGEST_NAME: usize = 24;
const MOST_KEY_PARTS: usize = 6;
/// Their second word is a subcommand.
const GROUPS: &str =
    "ACL CLIENT CLUSTER COMMAND CONFIG FUNCTION MEMORY MODULE OBJECT PUBSUB SCRIPT XGROUP XINFO";
/// Their first argument is no key, and may be a password or a script.
const WITHOUT_KEY: &str = "AUTH BITOP DEBUG ECHO EVAL EVAL_RO EVALSHA EVALSHA_RO FCALL FCALL_RO FLUSHALL \
    FLUSHDB HELLO INFO MIGRATE PING SCAN SELECT WAIT XREAD XREADGROUP";

#[derive(Clone, Copy, Default, PartialEq)]
enum Expecting {
    /// `*3`, the number of a command's words.
    #[default]
    Command,
    /// `$5`, the length of a word.
    Length,
    /// This many more bytes of a word and its line end.
    Word(usize),
    /// The connection is encrypted, or speaks another protocol.
    Nothing(Recognition),
}

#[derive(Default)]
struct RedisDecoder {
    port: Option<u16>,
    hello: ClientHello,
    expecting: Expecting,
    has_begun: bool,
    is_recognised: bool,
    line: Vec<u8>,
    words_left: usize,
    /// The starts of the command's first two words.
    words: Vec<Vec<u8>>,
}

impl Decoder for RedisDecoder {
    fn wants(&self, direction: Direction) -> bool {
        direction == Direction::Request && !matches!(self.expecting, Expecting::Nothing(_))
    }

    fn recognition(&self) -> Recognition {
        match self.expecting {
            _ if self.is_recognised => Recognition::Readable,
            Expecting::Nothing(recognition) => recognition,
            _ => Recognition::Unrecognised,
        }
    }

    fn feed(&mut self, direction: Direction, mut bytes: &[u8], count: &mut dyn FnMut(&str)) {
        if !self.has_begun && self.hello.claims(bytes) {
            let Some(inside) = self.hello.feed(bytes, self.port) else { return };
            let may_be_redis = matches!(inside, Some(Inside::Redis | Inside::Unknown));
            self.expecting = Expecting::Nothing(if may_be_redis {
                Recognition::Encrypted
            } else {
                Recognition::Unrecognised
            });
        } else if !std::mem::replace(&mut self.has_begun, true) && !bytes.starts_with(b"*") {
            self.expecting = Expecting::Nothing(Recognition::Unrecognised);
        }
        while self.wants(direction) && !bytes.is_empty() {
            if let Expecting::Word(left) = self.expecting {
                let taken = take(&mut bytes, left);
                keep(&mut self.line, taken, MOST_WORD_BYTES);
                self.expecting = Expecting::Word(left - taken.len());
                if taken.len() == left {
                    self.end_word(count);
                }
            } else if take_line(&mut bytes, &mut self.line, MOST_WORD_BYTES) {
                self.end_line(count);
            }
        }
    }
}

impl RedisDecoder {
    fn end_line(&mut self, count: &mut dyn FnMut(&str)) {
        let line = std::mem::take(&mut self.line);
        let number = |marker: &[u8]| {
            str::from_utf8(line.strip_prefix(marker)?).ok()?.trim_end().parse::<u32>().ok()
        };
        self.expecting = match (self.expecting, number(b"*"), number(b"$")) {
            (Expecting::Command, Some(words @ 1..), _) => {
                self.words_left = words as usize;
                Expecting::Length
            }
            (Expecting::Length, _, Some(length)) => Expecting::Word(length as usize + 2),
            // A command may also be typed as a plain line.
            (Expecting::Command, ..) if self.is_recognised => {
                let name = line.trim_ascii().split(u8::is_ascii_whitespace).next();
                name.filter(|name| !name.is_empty())
                    .inspect(|name| count(&label(&[name.to_vec()])));
                Expecting::Command
            }
            _ => Expecting::Nothing(Recognition::Unrecognised),
        };
    }

    fn end_word(&mut self, count: &mut dyn FnMut(&str)) {
        let word = std::mem::take(&mut self.line);
        if self.words.len() < 2 {
            self.words.push(word.trim_ascii_end().into());
        }
        self.words_left -= 1;
        self.expecting = if self.words_left > 0 { Expecting::Length } else { Expecting::Command };
        if self.words_left == 0 {
            self.is_recognised = true;
            count(&label(&std::mem::take(&mut self.words)));
        }
    }
}

fn label(words: &[Vec<u8>]) -> String {
    let command = name(&words[0]).unwrap_or("(unknown)").to_ascii_uppercase();
    let is_among = |names: &str| names.split(' ').any(|name| name == command);
    match words.get(1) {
        Some(word) if is_among(GROUPS) => {
            format!("{command} {}", name(word).unwrap_or("*").to_ascii_uppercase())
        }
        Some(key) if !is_among(WITHOUT_KEY) => format!("{command} {}", shape(key)),
        _ => command,
    }
}

/// `user:ann:cart` is `user:*:*`. By convention only the first part names a kind of thing, and a
/// key without parts may be anything.
fn shape(key: &[u8]) -> String {
    let mut parts = key.split(|byte| *byte == b':');
    let (first, rest) = (parts.next().unwrap_or_default(), parts.take(MOST_KEY_PARTS).count());
    let kind = name(first).filter(|_| rest > 0).unwrap_or("*");
    format!("{kind}{}", ":*".repeat(rest))
}

/// None unless it is a short word without digits.
fn name(word: &[u8]) -> Option<&str> {
    let is_plain = word.iter().all(|byte| byte.is_ascii_alphabetic() || b"._-".contains(byte));
    str::from_utf8(word).ok().filter(|_| is_plain && word.len() <= LONGEST_NAME)
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use proptest::prelude::*;

    fn command(words: &[&[u8]]) -> Vec<u8> {
        let framed = words
            .iter()
            .map(|word| [format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        [format!("*{}\r\n", words.len()).into_bytes(), framed.collect::<Vec<_>>().concat()].concat()
    }

    fn session(secret: &[u8]) -> Vec<u8> {
        let commands = [
            command(&[b"AUTH", b"pass:word"]),
            command(&[b"client", b"setname", secret]),
            command(&[b"SET", b"user:ann:cart", secret]),
            command(&[b"get", b"sesame"]),
            command(&[b"GET", b"ann@example.org:1"]),
            b"PING hello\r\n".into(),
        ];
        commands.concat()
    }

    #[test]
    fn tells_encrypted_and_other_traffic_apart() {
        assert_eq!(send(&PROTOCOL, &client_hello(b"...."), 1).0, Recognition::Encrypted);
        for other in
            [client_hello(b"\x08http/1.1"), b"GET / HTTP/1.1\r\n".into(), b"* OK\r\n".into()]
        {
            assert_eq!(send(&PROTOCOL, &other, 3), (Recognition::Unrecognised, vec![]));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_do_not_depend_on_how_the_bytes_are_split(piece in 1usize..200, secret: Vec<u8>) {
            let expected = readable(&["AUTH", "CLIENT SETNAME", "SET user:*:*", "GET *", "GET *:*", "PING"]);
            prop_assert_eq!(send(&PROTOCOL, &session(&secret), piece), expected);
        }

        #[test]
        fn damage_gives_the_same_outcome_however_it_is_split(damage in damage(), piece in 1usize..9) {
            let bytes = damaged(session(b"secret"), &damage);
            prop_assert_eq!(send(&PROTOCOL, &bytes, piece), send(&PROTOCOL, &bytes, 999));
        }
    }
}
