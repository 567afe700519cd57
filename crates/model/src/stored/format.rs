use std::fmt;

/// A kind of stored file, at the version that this release writes. It reads all earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub kind: &'static str,
    pub version: u32,
}

impl Format {
    pub const RESULT: Self = Self { kind: "evidence.result", version: 2 };
    pub const COUNTS: Self = Self { kind: "evidence.counts", version: 2 };
    pub const COMPARISON: Self = Self { kind: "evidence.comparison", version: 2 };

    /// The version in a `schema` field such as `evidence.result/1`, if it is of this kind.
    pub fn version_in(self, schema: &str) -> Option<u32> {
        schema.strip_prefix(self.kind)?.strip_prefix('/')?.parse().ok()
    }

    /// The `schema` field of each version that can be read.
    pub(super) fn readable(self) -> Vec<String> {
        (1..=self.version).map(|version| Self { version, ..self }.to_string()).collect()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.version)
    }
}
