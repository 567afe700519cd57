//! Reading text within a limit, and replacing a file whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use evidence_model::{Error, Result};

const TEMPORARY_PREFIX: &str = ".evidence-writing-";

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
    let length = file.metadata()?.len();
    let mut bytes = Vec::with_capacity(if length <= limit { length as usize + 1 } else { 0 });
    // A pipe has no length, so the limit also applies while reading.
    let fits = length <= limit
        && file.take(limit + 1).read_to_end(&mut bytes).map_err(|it| Error::reading(path, it))?
            as u64
            <= limit;
    if !fits {
        return Err(Error::reading(
            path,
            format!("it is over the limit of {} MiB; split it", limit >> 20),
        ));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| Error::reading(path, "it is not UTF-8 text; save it as UTF-8"))
}

pub(super) fn without_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// A file that exists keeps its permissions, and a link to it stays a link.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    replace(&path.canonicalize().unwrap_or(path.into()), content)
        .map_err(|it| Error::writing(path, it))
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // One name for each target, so that a later write reuses what a killed one left behind.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let temporary = folder.join(format!("{TEMPORARY_PREFIX}{name}"));
    let mut file = claim(&temporary)?;
    let mut finish = || {
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(Permissions::from_mode(old.permissions().mode()))?;
        }
        file.set_len(0)?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&temporary, path)
    };
    finish().inspect_err(|_| drop(fs::remove_file(&temporary)))
}

/// Opens and locks the temporary file. A writer that waited finds it renamed, and starts again.
fn claim(temporary: &Path) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
    loop {
        let mut options = File::options();
        let file =
            options.write(true).create(true).custom_flags(libc::O_NOFOLLOW).open(temporary)?;
        file.lock()?;
        let inode = file.metadata()?.ino();
        if fs::metadata(temporary).is_ok_and(|named| named.ino() == inode) {
            return Ok(file);
        }
    }
}
