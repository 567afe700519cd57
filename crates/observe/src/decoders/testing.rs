//! What the tests of all decoders share.

use proptest::prelude::*;

use super::decoder::{Direction, Protocol, Recognition};

pub(super) type Outcome = (Recognition, Vec<String>);

pub(super) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(6), ..Default::default() }
}

/// Feeds each turn of a conversation in pieces of `piece` bytes, as the dispatcher would.
pub(super) fn follow(protocol: &Protocol, turns: &[(Direction, Vec<u8>)], piece: usize) -> Outcome {
    let (mut decoder, mut labels) = ((protocol.new_decoder)(None), Vec::new());
    for (direction, bytes) in turns {
        for piece in bytes.chunks(piece) {
            if decoder.wants(*direction) {
                decoder.feed(*direction, piece, &mut |label| labels.push(label.into()));
            }
        }
    }
    (decoder.recognition(), labels)
}

pub(super) fn send(protocol: &Protocol, bytes: &[u8], piece: usize) -> Outcome {
    follow(protocol, &[(Direction::Request, bytes.into())], piece)
}

pub(super) fn readable(labels: &[&str]) -> Outcome {
    (Recognition::Readable, labels.iter().map(|label| label.to_string()).collect())
}

/// A first TLS record that holds `extensions`.
pub(super) fn client_hello(extensions: &[u8]) -> Vec<u8> {
    [&[0x16, 3, 1, 0, extensions.len() as u8], extensions].concat()
}

/// `bytes` with some of them overwritten.
pub(super) fn damaged(mut bytes: Vec<u8>, damage: &[(prop::sample::Index, u8)]) -> Vec<u8> {
    damage.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
    bytes
}

pub(super) fn damage() -> impl Strategy<Value = Vec<(prop::sample::Index, u8)>> {
    prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..6)
}
