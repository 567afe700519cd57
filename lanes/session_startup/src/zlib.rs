//! Our stand-in for Applesauce, for file systems without transparent compression.
//!
//! A compressed file is a magic number, the content's length, the stream's length and a zlib
//! stream. Anything appended after the stream is plain content, and makes the file count as not
//! compressed, as a write does on macOS.

use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Metadata};
use std::io::{Error, Read, Result, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;

use crate::TOOL_VERSION;
use crate::disk::unless_missing;

const MAGIC: &[u8; 8] = b"\x89EVZ\r\n\x1a\n";
const HEADER_BYTES: usize = 24;

/// Runs one command line and returns its stdout. Like Applesauce, it succeeds even when a file
/// was skipped or could not be changed.
pub fn run(arguments: &[&OsStr]) -> Result<String> {
    let words: Vec<&str> = arguments.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let path = Path::new(arguments.last().copied().unwrap_or_default());
    let done = match words[..] {
        ["--version"] => Ok(format!("{TOOL_VERSION}\n")),
        ["info", _] => info(path),
        ["decompress", _] => decompress(path).map(|()| String::new()),
        ["compress", "-q", "-c", "zlib", "-l", level, "-r", ratio, "--verify", _] => {
            let (level, ratio) =
                (level.parse().map_err(Error::other)?, ratio.parse().map_err(Error::other)?);
            compress(path, level, ratio).map(|()| String::new())
        }
        _ => {
            return Err(Error::other(
                "usage: compress -q -c zlib -l LEVEL -r RATIO --verify PATH | decompress PATH | info PATH",
            ));
        }
    };
    Ok(done.inspect_err(|cause| eprintln!("{}: {cause}", path.display())).unwrap_or_default())
}

/// The session's content, whether or not it is compressed.
pub fn content(path: &Path) -> Result<Vec<u8>> {
    unpack(&fs::read(path)?)
}

struct Header {
    content_bytes: u64,
    /// Where the stream ends in the file.
    end: u64,
}

fn header(bytes: &[u8]) -> Option<Header> {
    let (content_bytes, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    let end = u64::from_le_bytes(*rest.first_chunk()?).checked_add(HEADER_BYTES as u64)?;
    Some(Header { content_bytes: u64::from_le_bytes(*content_bytes), end })
}

pub(crate) fn deflate(content: &[u8], level: u32) -> Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::new(level.min(9)));
    encoder.write_all(content)?;
    encoder.finish()
}

fn pack(content: &[u8], level: u32) -> Result<Vec<u8>> {
    let stream = deflate(content, level)?;
    let lengths = [content.len(), stream.len()].map(|length| (length as u64).to_le_bytes());
    Ok([MAGIC, &lengths[0], &lengths[1], &stream[..]].concat())
}

fn unpack(bytes: &[u8]) -> Result<Vec<u8>> {
    let Some(Header { content_bytes, end }) = header(bytes) else { return Ok(bytes.into()) };
    let damaged = || Error::other("the compressed data is damaged");
    let (packed, appended) = bytes.split_at_checked(end as usize).ok_or_else(damaged)?;
    let mut content = Vec::new();
    ZlibDecoder::new(&packed[HEADER_BYTES..]).read_to_end(&mut content)?;
    if content.len() as u64 != content_bytes {
        return Err(damaged());
    }
    content.extend(appended);
    Ok(content)
}

fn info(path: &Path) -> Result<String> {
    let Some(file) = unless_missing(File::open(path))? else { return Ok(String::new()) };
    let (about, mut start) = (file.metadata()?, Vec::with_capacity(HEADER_BYTES));
    file.take(HEADER_BYTES as u64).read_to_end(&mut start)?;
    let Header { content_bytes, end } =
        header(&start).unwrap_or(Header { content_bytes: 0, end: 0 });
    let size = format!(
        "Uncompressed size: {}",
        content_bytes.saturating_add(about.len().saturating_sub(end))
    );
    let (path, allocated) = (path.display(), about.blocks() * 512);
    Ok(match end > 0 && end >= about.len() {
        true => format!(
            "{path} is compressed\nCompression type: ZLIB in resource fork\n{size}\nCompressed size: {allocated}\n"
        ),
        false => format!("{path} is not compressed\n{size}\n"),
    })
}

fn compress(path: &Path, level: u32, ratio: f64) -> Result<()> {
    let (about, stored) = (fs::metadata(path)?, fs::read(path)?);
    if stored.is_empty()
        || about.nlink() > 1
        || header(&stored).is_some_and(|it| it.end == about.len())
    {
        return Ok(());
    }
    let content = unpack(&stored)?;
    let packed = pack(&content, level)?;
    if packed.len() as f64 > ratio * content.len() as f64 {
        // A file that was appended to is not left half compressed.
        return if content == stored { Ok(()) } else { replace(path, &about, &content, &content) };
    }
    replace(path, &about, &packed, &content)
}

fn decompress(path: &Path) -> Result<()> {
    let (about, stored) = (fs::metadata(path)?, fs::read(path)?);
    if about.nlink() > 1 || header(&stored).is_none() {
        return Ok(());
    }
    let content = unpack(&stored)?;
    replace(path, &about, &content, &content)
}

/// Swaps in a new inode with the old one's permissions and times, once it reads back as `expected`.
fn replace(path: &Path, old: &Metadata, stored: &[u8], expected: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(stored)?;
    if content(draft.path())? != expected {
        return Err(Error::other("the new file did not verify"));
    }
    let file = draft.as_file();
    file.set_permissions(old.permissions())?;
    file.set_times(FileTimes::new().set_accessed(old.accessed()?).set_modified(old.modified()?))?;
    file.sync_all()?;
    let current = fs::metadata(path)?;
    if (current.len(), current.modified()?) != (old.len(), old.modified()?) {
        return Err(Error::other("the file changed meanwhile"));
    }
    draft.persist(path)?;
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn a_damaged_file_is_refused_and_never_misread(content: Vec<u8>, at: prop::sample::Index, flip in 1u8..) {
            let mut packed = pack(&content, 5).unwrap();
            prop_assert_eq!(&unpack(&packed).unwrap(), &content);
            let at = MAGIC.len() + at.index(packed.len() - MAGIC.len());
            packed[at] ^= flip;
            prop_assert!(unpack(&packed).ok().is_none_or(|read| read == content));
        }
    }
}
