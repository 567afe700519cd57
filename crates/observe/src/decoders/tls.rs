//! What the first record of a TLS connection says about the protocol inside it.

use super::decoder::take;

pub(super) const HANDSHAKE: u8 = 0x16;
const HEADER_BYTES: usize = 5;
/// Each as the ALPN extension spells it, after its length.
const HTTP_NAMES: [&[u8]; 2] = [b"\x08http/1.1", b"\x02h2\x08"];
const POSTGRES_NAME: &[u8] = b"\x0apostgresql";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Inside {
    Http,
    Postgres,
    Redis,
    Unknown,
}

/// Collects the client's first record.
#[derive(Default)]
pub(super) struct ClientHello(Vec<u8>);

impl ClientHello {
    /// Whether `bytes`, which come before any that a decoder has parsed, belong to this record.
    pub fn claims(&self, bytes: &[u8]) -> bool {
        !self.0.is_empty() || bytes.first() == Some(&HANDSHAKE)
    }

    /// None until the record is complete. Then `Some(None)` if it is not TLS after all.
    pub fn feed(&mut self, mut bytes: &[u8], port: Option<u16>) -> Option<Option<Inside>> {
        let missing = HEADER_BYTES.saturating_sub(self.0.len());
        self.0.extend(take(&mut bytes, missing));
        let &[_, major_version, _, high, low, ..] = &self.0[..] else { return None };
        if major_version != 3 {
            return Some(None);
        }
        let length = HEADER_BYTES + usize::from(u16::from_be_bytes([high, low]));
        let missing = length - self.0.len();
        self.0.extend(take(&mut bytes, missing));
        if self.0.len() < length {
            return None;
        }
        let record = std::mem::take(&mut self.0);
        let names = |name: &[u8]| memchr::memmem::find(&record, name).is_some();
        Some(Some(match port {
            _ if names(POSTGRES_NAME) => Inside::Postgres,
            _ if HTTP_NAMES.into_iter().any(names) => Inside::Http,
            Some(443) => Inside::Http,
            Some(6379 | 6380) => Inside::Redis,
            _ => Inside::Unknown,
        }))
    }
}
