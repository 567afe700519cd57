//! Decodes the requests that a client sends in HTTP/1. A label has the method and the path, with
//! ids folded. Query strings, headers and bodies are skipped.

use evidence_model::metric::catalogue::HTTP_REQUESTS;

use super::decoder::{Decoder, Direction, Protocol, Recognition, take, take_line};
use super::tls::{ClientHello, Inside};

pub(super) const PROTOCOL: Protocol = Protocol {
    counter: HTTP_REQUESTS,
    new_decoder: |port| Box::new(HttpDecoder { port, ..Default::default() }),
    counts_at_the_server: false,
    if_encrypted: "a connection that may carry HTTP is encrypted or speaks HTTP/2; use a plain http:// address for this lane, or gate net.round_trips",
    if_unseen: None,
};

/// Servers refuse a request line well short of this.
const MOST_LINE_BYTES: usize = 1 << 20;
const LONGEST_METHOD: usize = 20;
const LONGEST_PLAIN_SEGMENT: usize = 32;

#[derive(Clone, Copy, Default, PartialEq)]
enum Expecting {
    #[default]
    RequestLine,
    Header,
    /// This many more bytes of a body.
    Body(usize),
    ChunkSize,
    /// This many more bytes of a chunk and its line end.
    Chunk(usize),
    /// What follows is encrypted, or in another protocol such as WebSocket.
    Nothing,
}

#[derive(Default)]
struct HttpDecoder {
    port: Option<u16>,
    hello: ClientHello,
    expecting: Expecting,
    has_begun: bool,
    has_request: bool,
    is_hidden: bool,
    line: Vec<u8>,
    /// What the headers so far say will come after them.
    after_headers: Expecting,
}

impl Decoder for HttpDecoder {
    fn wants(&self, direction: Direction) -> bool {
        direction == Direction::Request && self.expecting != Expecting::Nothing
    }

    fn recognition(&self) -> Recognition {
        match (self.is_hidden, self.has_request) {
            (true, _) => Recognition::Encrypted,
            (_, true) => Recognition::Readable,
            _ => Recognition::Unrecognised,
        }
    }

    fn feed(&mut self, direction: Direction, mut bytes: &[u8], count: &mut dyn FnMut(&str)) {
        if !self.has_begun && self.hello.claims(bytes) {
            let Some(inside) = self.hello.feed(bytes, self.port) else { return };
            self.is_hidden = matches!(inside, Some(Inside::Http | Inside::Unknown));
            self.expecting = Expecting::Nothing;
        }
        self.has_begun = true;
        while self.wants(direction) && !bytes.is_empty() {
            self.expecting = match self.expecting {
                Expecting::Body(left) => match left - take(&mut bytes, left).len() {
                    0 => Expecting::RequestLine,
                    left => Expecting::Body(left),
                },
                Expecting::Chunk(left) => match left - take(&mut bytes, left).len() {
                    0 => Expecting::ChunkSize,
                    left => Expecting::Chunk(left),
                },
                _ => self.read_line(&mut bytes, count),
            };
        }
    }
}

impl HttpDecoder {
    fn read_line(&mut self, bytes: &mut &[u8], count: &mut dyn FnMut(&str)) -> Expecting {
        let is_whole = take_line(bytes, &mut self.line, MOST_LINE_BYTES);
        // A binary protocol may never send a newline, so it is given up on at its first bytes.
        if self.expecting == Expecting::RequestLine && !may_start_with_method(&self.line) {
            return Expecting::Nothing;
        }
        if !is_whole {
            return self.expecting;
        }
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(line.trim_ascii());
        match self.expecting {
            Expecting::RequestLine if line.is_empty() => Expecting::RequestLine,
            Expecting::RequestLine => self.start_request(&line, count),
            Expecting::ChunkSize => {
                match u32::from_str_radix(line.split(';').next().unwrap_or_default().trim(), 16) {
                    // Trailers have the form of headers.
                    Ok(0) => Expecting::Header,
                    Ok(size) => Expecting::Chunk(size as usize + 2),
                    Err(_) => Expecting::Nothing,
                }
            }
            _ if line.is_empty() => std::mem::take(&mut self.after_headers),
            _ => {
                self.note_header(&line.to_ascii_lowercase());
                Expecting::Header
            }
        }
    }

    fn start_request(&mut self, line: &str, count: &mut dyn FnMut(&str)) -> Expecting {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["PRI", "*", "HTTP/2.0"] | ["CONNECT", _, "HTTP/1.0" | "HTTP/1.1"] => {
                self.is_hidden = true;
                Expecting::Nothing
            }
            [method, target, "HTTP/1.0" | "HTTP/1.1"] => {
                self.has_request = true;
                count(&format!("{method} {}", folded_path(target)));
                Expecting::Header
            }
            _ => Expecting::Nothing,
        }
    }

    fn note_header(&mut self, line: &str) {
        match line.split_once(':').map(|(name, value)| (name, value.trim())) {
            Some(("transfer-encoding", value)) if value.ends_with("chunked") => {
                self.after_headers = Expecting::ChunkSize;
            }
            Some(("content-length", value)) if self.after_headers != Expecting::ChunkSize => {
                self.after_headers = value.parse().map_or(Expecting::Nothing, Expecting::Body);
            }
            _ => {}
        }
    }
}

fn may_start_with_method(line: &[u8]) -> bool {
    let method = line.iter().take_while(|byte| byte.is_ascii_uppercase() || **byte == b'-').count();
    method <= LONGEST_METHOD && line.get(method).is_none_or(u8::is_ascii_whitespace)
}

/// `http://host/users/42?token=x` is `/users/*`.
fn folded_path(target: &str) -> String {
    let target = target.split(['?', '#']).next().unwrap_or_default();
    let path = match target.split_once("://").filter(|_| !target.starts_with('/')) {
        Some((_, address)) => address.find('/').map_or("/", |start| &address[start..]),
        None => target,
    };
    let is_name = |segment: &&str| {
        let is_version =
            segment.strip_prefix('v').is_some_and(|it| it.len() < 3 && it.parse::<u8>().is_ok());
        let is_word =
            segment.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._-".contains(&byte));
        // A name in camel case has a few capitals, and a random token has many.
        let capitals = segment.bytes().filter(u8::is_ascii_uppercase).count();
        is_version || (is_word && capitals < 4 && segment.len() <= LONGEST_PLAIN_SEGMENT)
    };
    path.split('/')
        .map(|segment| Some(segment).filter(is_name).unwrap_or("*"))
        .collect::<Vec<_>>()
        .join("/")
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use proptest::prelude::*;

    /// Each body holds what looks like a request.
    fn session(secret: &[u8]) -> Vec<u8> {
        let body = [b"GET /in/a/body HTTP/1.1\r\n\r\n", secret].concat();
        let parts = [
            b"GET /v2/users/42/orders?token=x HTTP/1.1\r\nAuthorization: x\r\n\r\n".into(),
            format!("POST http://ann:x@host/a/x%40y HTTP/1.1\r\ncontent-LENGTH: {}\r\n\r\n", body.len()).into(),
            body.clone(),
            format!("PUT /aBcDeFgHi HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x};a\r\n", body.len()).into(),
            body,
            b"\r\n0\r\nTrailer: x\r\n\r\nHEAD / HTTP/1.0\r\nContent-Length: 0\r\n\r\nGET /a.json HTTP/1.1\r\n".into(),
        ];
        parts.concat()
    }

    #[test]
    fn tells_hidden_and_other_traffic_apart() {
        let tunnel = b"CONNECT host:443 HTTP/1.1\r\n\r\n".into();
        for hidden in [client_hello(b"\x08http/1.1"), b"PRI * HTTP/2.0\r\n".into(), tunnel] {
            assert_eq!(send(&PROTOCOL, &hidden, 2), (Recognition::Encrypted, vec![]));
        }
        for other in [client_hello(b"\x0apostgresql"), b"*1\r\n".into(), b"GET key\r\n".into()] {
            assert_eq!(send(&PROTOCOL, &other, 2), (Recognition::Unrecognised, vec![]));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_do_not_depend_on_how_the_bytes_are_split(piece in 1usize..200, secret: Vec<u8>) {
            let expected = readable(&["GET /v2/users/*/orders", "POST /a/*", "PUT /*", "HEAD /", "GET /a.json"]);
            prop_assert_eq!(send(&PROTOCOL, &session(&secret), piece), expected);
        }

        #[test]
        fn damage_gives_the_same_outcome_however_it_is_split(damage in damage(), piece in 1usize..9) {
            let bytes = damaged(session(b"secret"), &damage);
            prop_assert_eq!(send(&PROTOCOL, &bytes, piece), send(&PROTOCOL, &bytes, 999));
        }
    }
}
