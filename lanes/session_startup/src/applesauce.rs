//! The adapter for Applesauce 0.5.28 and for [`crate::zlib`], which takes the same arguments and
//! prints the same lines.

use std::ffi::{OsStr, OsString};
use std::io::{Error, Result};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::ports::{Compression, Info, Tool};
use crate::{LEVEL, RATIO};

/// Runs the tool with some arguments and returns its stdout.
pub type Runner = Box<dyn Fn(&[&OsStr]) -> Result<String>>;

pub struct Applesauce(pub Runner);

impl Applesauce {
    /// `leading` comes before the tool's own arguments.
    pub fn program(program: impl Into<OsString>, leading: &'static [&'static str]) -> Self {
        let program = program.into();
        Self(Box::new(move |arguments| {
            let output = Command::new(&program)
                .args(leading)
                .args(arguments)
                .stdin(Stdio::null())
                .output()?;
            if !output.status.success() {
                let said = String::from_utf8_lossy(&output.stderr);
                return Err(Error::other(format!(
                    "the tool ended with {}: {}",
                    output.status,
                    said.trim()
                )));
            }
            Ok(String::from_utf8_lossy(&output.stdout).into())
        }))
    }

    /// Paths are real, so they start with `/` and never look like options.
    fn on(&self, words: &[&str], path: &Path) -> Result<String> {
        self.0(&words.iter().map(OsStr::new).chain([path.as_os_str()]).collect::<Vec<_>>())
    }
}

impl Tool for Applesauce {
    fn version(&self) -> Result<String> {
        Ok(self.0(&["--version".as_ref()])?.trim().into())
    }

    fn info(&self, path: &Path) -> Result<Option<Info>> {
        let text = self.on(&["info"], path)?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let unreadable = || Error::other(format!("cannot read the tool's output: {text:?}"));
        parse_info(&text, &path.to_string_lossy()).map(Some).ok_or_else(unreadable)
    }

    fn compress(&self, path: &Path) -> Result<()> {
        let (level, ratio) = (LEVEL.to_string(), RATIO.to_string());
        self.on(&["compress", "-q", "-c", "zlib", "-l", &level, "-r", &ratio, "--verify"], path)
            .map(drop)
    }

    fn decompress(&self, path: &Path) -> Result<()> {
        self.on(&["decompress"], path).map(drop)
    }
}

/// The path is cut off first, so that nothing in a file's name can pose as a label.
fn parse_info(text: &str, path: &str) -> Option<Info> {
    let mut lines = text.trim_start().strip_prefix(path)?.lines();
    let verdict = lines.next()?.trim();
    let value = |label| {
        lines
            .clone()
            .find_map(|line| Some(line.trim().strip_prefix(label)?.strip_prefix(':')?.trim()))
    };
    let number = |label| value(label)?.split(' ').next()?.parse().ok();
    let compression = match verdict {
        "is not compressed" => None,
        "is compressed" => Some(Compression {
            is_zlib: value("Compression type")?.starts_with("ZLIB "),
            allocated_bytes: number("Compressed size")?,
        }),
        _ => return None,
    };
    Some(Info { logical_bytes: number("Uncompressed size")?, compression })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_name_changes_the_reading(path in "/(\n| is compressed|Uncompressed size: 1|\\PC){0,8}", bytes: u64) {
            let text = format!("{path} is not compressed\nUncompressed size: {bytes}\n");
            prop_assert_eq!(parse_info(&text, &path), Some(Info { logical_bytes: bytes, compression: None }));
        }
    }

    #[test]
    fn reads_info_among_other_labels_whatever_the_file_is_called() {
        let path = "/a is not compressed\nUncompressed size: 1";
        let text = format!(
            "\n{path} is compressed\nCompression type: ZLIB in decmpfs xattr\nUncompressed size in header: 7\n\
             Uncompressed size: 9000\nCompressed size: 4096\nCompression savings: 54.49%\n"
        );
        let compression = Some(Compression { is_zlib: true, allocated_bytes: 4096 });
        assert_eq!(parse_info(&text, path), Some(Info { logical_bytes: 9000, compression }));
        assert!(
            !parse_info(&text.replace("ZLIB", "LZFSE"), path).unwrap().compression.unwrap().is_zlib
        );
        assert_eq!(parse_info("/a is compressed\nUncompressed size: 1\n", "/a"), None);
    }
}
