//! Answers as hashes, and where two of them first differ.

use base64::prelude::{BASE64_STANDARD, Engine};
use evidence_harness::protocol::Encoded;
use evidence_model::Message;
use evidence_model::words::count;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// How much of a command's output is kept to show a difference.
const HEAD_BYTES: usize = 1 << 20;
const EXCERPT_BYTES: usize = 28;

#[derive(Clone, Debug)]
pub(crate) struct Answer {
    /// Absent for long output from a timed sample, which hashing would have slowed.
    hash: Option<[u8; 32]>,
    length: u64,
    head: Vec<u8>,
}

/// Takes a command's output as it streams, in constant memory.
pub(crate) struct Stream {
    hasher: Option<Sha256>,
    length: u64,
    head: Vec<u8>,
}

impl Stream {
    pub fn hashed() -> Self {
        Self { hasher: Some(Sha256::new()), ..Self::drained() }
    }

    /// Does no work beyond keeping the head while the command runs.
    pub fn drained() -> Self {
        Self { hasher: None, length: 0, head: Vec::new() }
    }

    pub fn take(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.head.extend(&bytes[..bytes.len().min(HEAD_BYTES - self.head.len())]);
        if let Some(hasher) = &mut self.hasher {
            hasher.update(bytes);
        }
    }

    pub fn finish(self) -> Answer {
        let Self { hasher, length, head } = self;
        let of_head = || (length == head.len() as u64).then(|| Sha256::digest(&head));
        Answer { hash: hasher.map(Digest::finalize).or_else(of_head).map(Into::into), length, head }
    }
}

impl Answer {
    pub fn decode(encoded: Encoded) -> Result<Self, String> {
        let bytes = match encoded {
            Encoded::Text(text) => text.into_bytes(),
            Encoded::Base64(text) => BASE64_STANDARD.decode(text).map_err(|why| why.to_string())?,
            Encoded::Json(data) => canonical(data).to_string().into_bytes(),
        };
        Ok(Self {
            hash: Some(Sha256::digest(&bytes).into()),
            length: bytes.len() as u64,
            head: bytes,
        })
    }

    /// Frees what is not needed to recognise this answer again.
    pub fn shrink(&mut self) {
        self.head.truncate(4096);
        self.head.shrink_to_fit();
    }

    pub fn difference_from(&self, expected: &Self) -> Option<Message> {
        let at = self.head.iter().zip(&expected.head).position(|(a, b)| a != b);
        let hashes_differ = self.hash.zip(expected.hash).is_some_and(|(a, b)| a != b);
        if at.is_none() && !hashes_differ && self.length == expected.length {
            return None;
        }
        let shared = self.head.len().min(expected.head.len());
        let one_ends = self.length.min(expected.length) == shared as u64;
        let Some(at) = at.or(one_ends.then_some(shared)) else {
            let [shared, ours, theirs] = [shared as u64, self.length, expected.length].map(count);
            return Some(
                format!("past the first {shared} bytes, in {ours} bytes against {theirs}").into(),
            );
        };
        let line = self.head[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
        let line_start =
            self.head[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let [ours, theirs] = [self, expected].map(|answer| answer.excerpt(line_start, at));
        let reordered = self.words().is_some_and(|words| Some(words) == expected.words());
        let kind = if reordered { "the same items in another order: " } else { "" };
        let place = format!("{kind}line {line}, byte {}", at - line_start + 1);
        Some(Message::quoting(place.clone(), format!("{place} has {ours} instead of {theirs}")))
    }

    /// The length and sorted words of an answer that was kept whole.
    fn words(&self) -> Option<(u64, Vec<&[u8]>)> {
        let mut words: Vec<&[u8]> = self.head.split(|byte| b" \t\n,[]".contains(byte)).collect();
        words.sort_unstable();
        (self.length == self.head.len() as u64).then_some((self.length, words))
    }

    /// Whole words around `at`, so that a secret is never cut where the scrubber would miss it.
    fn excerpt(&self, line_start: usize, at: usize) -> String {
        if at as u64 == self.length && at == line_start {
            return "the end of the answer".into();
        }
        let is_gap =
            |index: &usize| self.head.get(*index).is_none_or(|it| b" \t\n\",".contains(it));
        let near = at.saturating_sub(EXCERPT_BYTES).max(line_start);
        let far = near.saturating_sub(4 * EXCERPT_BYTES).max(line_start);
        let start = (far..near).rfind(is_gap).map_or(far, |gap| gap + 1);
        let end =
            (at + EXCERPT_BYTES..at + 5 * EXCERPT_BYTES).find(is_gap).unwrap_or(at + EXCERPT_BYTES);
        let text = String::from_utf8_lossy(&self.head[start..end.min(self.head.len())]);
        let line = text.split_inclusive('\n').next().unwrap_or_default();
        let shown = line
            .chars()
            .map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.into() });
        format!("`{}`", shown.collect::<String>())
    }
}

/// What a record keeps of a cell's answers, one for each input.
pub(crate) fn fingerprint(answers: &[Answer]) -> evidence_model::Answer {
    let hash = match answers {
        [] => None,
        [Answer { hash: Some(hash), .. }] => Some(hex::encode(hash)),
        // Only a worker has several answers, and its answers are kept whole.
        several => {
            let joined = several.iter().fold(Sha256::new(), |sum, it| sum.chain_update(&it.head));
            Some(hex::encode(joined.finalize()))
        }
    };
    evidence_model::Answer { hash, lengths: answers.iter().map(|answer| answer.length).collect() }
}

/// The first difference between two cells' answers.
pub(crate) fn first_difference(given: &[Answer], expected: &[Answer]) -> Option<Message> {
    if given.len() != expected.len() {
        return Some(format!("it has {} inputs instead of {}", given.len(), expected.len()).into());
    }
    given.iter().zip(expected).enumerate().find_map(|(input, (ours, theirs))| {
        let how = ours.difference_from(theirs)?;
        Some(if given.len() > 1 { how.map(|how| format!("input {input}, {how}")) } else { how })
    })
}

/// One spelling for the same data from any language: sorted keys, and 1.0 as 1.
fn canonical(data: Value) -> Value {
    match data {
        Value::Number(number) => {
            let whole = number
                .as_f64()
                .filter(|it| number.is_f64() && it.fract() == 0.0 && it.abs() < 9e18);
            whole.map_or(Value::Number(number), |whole| Value::from(whole as i64))
        }
        Value::Array(items) => items.into_iter().map(canonical).collect(),
        Value::Object(mut fields) => {
            fields.sort_keys();
            fields.into_iter().map(|(key, value)| (key, canonical(value))).collect()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use evidence_model::Audience;

    fn text(text: &str) -> Answer {
        Answer::decode(Encoded::Text(text.into())).unwrap()
    }

    #[test]
    fn json_has_one_spelling() {
        let data = serde_json::from_str(r#"{"b": [1.0, -0.0, 0.5], "a": "\u00e9"}"#).unwrap();
        let answer = Answer::decode(Encoded::Json(data)).unwrap();
        assert_eq!(answer.difference_from(&text(r#"{"a":"é","b":[1,0,0.5]}"#)), None);
    }

    #[test]
    fn names_the_first_difference() {
        let differ =
            |a, b| text(a).difference_from(&text(b)).unwrap().to(Audience::Terminal).to_string();
        assert_eq!(differ("a\nbx\nc", "a\nby\nd"), r"line 2, byte 2 has `bx\n` instead of `by\n`");
        assert_eq!(
            differ("a\n", "a\nb"),
            "line 2, byte 1 has the end of the answer instead of `b`"
        );
    }

    #[test]
    fn sees_a_difference_past_the_kept_head() {
        let ending = |last: &[u8]| {
            let mut stream = Stream::hashed();
            stream.take(&vec![b'x'; HEAD_BYTES + 5]);
            stream.take(last);
            stream.finish()
        };
        assert!(ending(b"a").difference_from(&ending(b"b")).unwrap().starts_with("past the first"));
        assert_eq!(ending(b"a").difference_from(&ending(b"a")), None);
    }
}
