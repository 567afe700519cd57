//! The files that a program has mapped into memory. Using a mapping makes no system call, so a
//! counter of reads or writes that covers a mapped data file would be too low.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use evidence_harness::spec::Call;

use super::tracee::Tracee;

/// Where the system keeps the libraries, caches and shared memory that any program may map.
const SYSTEM_FOLDERS: [&str; 13] = [
    "/etc",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/fonts",
    "/usr/share/icu",
    "/usr/share/locale",
    "/usr/share/locale-langpack",
    "/var/cache",
    "/var/lib/sss",
    "/run",
    "/dev/shm",
];

#[derive(Default)]
pub(super) struct Mappings(BTreeMap<PathBuf, Mapping>);

struct Mapping {
    inode: u64,
    is_written: bool,
    /// Set if the file is a runtime's or a tool's own, and not the program's data. Then only a
    /// filter whose `under` is this path, or lies below it, covers the file.
    kept_in: Option<PathBuf>,
}

impl Mappings {
    /// Handles an `mmap` of a file. Returns the path and the length if the mapping can be counted
    /// as a plain read. Whatever lies in `data_folders` belongs to neither the system nor a runtime.
    pub fn map(
        &mut self,
        tracee: Tracee,
        arguments: [u64; 6],
        data_folders: &[PathBuf],
    ) -> io::Result<Option<(PathBuf, u64)>> {
        let [_, length, protection, flags, descriptor, _] = arguments;
        let link = tracee.descriptor_path(descriptor);
        let (about, file) = (fs::metadata(&link)?, fs::read_link(&link)?);
        let is_shared = flags as i32 & libc::MAP_SHARED != 0;
        let is_code = || !is_shared && (protection as i32 & libc::PROT_EXEC != 0 || is_elf(&link));
        let is_memory = !file.is_absolute() || file.to_string_lossy().starts_with("/memfd:");
        if !about.is_file() || is_memory || is_code() {
            return Ok(None);
        }
        let program = fs::read_link(tracee.proc_path("exe"))?;
        let is_in_data = data_folders.iter().any(|folder| file.starts_with(folder));
        let installed = || installation(&file, &program).filter(|_| !is_in_data);
        let kept_in = bookkeeping(&file).or_else(installed);
        // git maps a working file only to hash or compare all of it.
        if kept_in.is_none() && program.ends_with("git") {
            return Ok(Some((file, length)));
        }
        let new = Mapping { inode: about.ino(), is_written: false, kept_in };
        let mapping = self.0.entry(file).or_insert(new);
        mapping.inode = about.ino();
        mapping.is_written |= is_shared && protection as i32 & libc::PROT_WRITE != 0;
        Ok(None)
    }

    /// Forgets the files that none of `threads` has mapped any more.
    pub fn forget_unmapped(&mut self, threads: impl Iterator<Item = Tracee>) {
        if self.0.is_empty() {
            return;
        }
        let mut inodes = HashSet::new();
        let mut processes = HashSet::new();
        for thread in threads {
            let process = thread.proc_field("status", "Tgid:");
            if processes.contains(&process) {
                continue;
            }
            // A main thread that has exited shows no mappings, though its process still has them.
            let maps = fs::read(thread.proc_path("maps")).unwrap_or_default();
            processes.extend((!maps.is_empty()).then_some(process));
            let inode = |line: &str| line.split_whitespace().nth(4)?.parse::<u64>().ok();
            inodes.extend(String::from_utf8_lossy(&maps).lines().filter_map(inode));
        }
        self.0.retain(|_, mapping| inodes.contains(&mapping.inode));
    }

    /// A mapped file that hides reads or writes from a counter of the files below `under`, which
    /// is canonical, or from one of all files.
    pub fn hiding(&self, call: Call, under: Option<&Path>) -> Option<&Path> {
        let hides = |(file, mapping): &(&PathBuf, &Mapping)| {
            let is_covered = match (&mapping.kept_in, under) {
                (None, under) => under.is_none_or(|under| file.starts_with(under)),
                (Some(home), Some(under)) => under.starts_with(home) && file.starts_with(under),
                (Some(_), None) => false,
            };
            is_covered && (call == Call::Read || mapping.is_written)
        };
        self.0.iter().find(hides).map(|(file, _)| file.as_path())
    }
}

fn is_elf(path: &str) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut it| it.read_exact(&mut magic)).is_ok() && &magic == b"\x7fELF"
}

/// The system's folder, or the `lib` or `share/locale` beside the program's `bin`, that holds `file`.
fn installation(file: &Path, program: &Path) -> Option<PathBuf> {
    let prefix = program.parent().filter(|it| it.ends_with("bin")).and_then(Path::parent);
    let own = prefix.into_iter().flat_map(|it| [it.join("lib"), it.join("share/locale")]);
    SYSTEM_FOLDERS.into_iter().map(PathBuf::from).chain(own).find(|it| file.starts_with(it))
}

/// Recognises what a tool keeps for itself among the program's data: the index of SQLite's
/// write-ahead log, the JVM's statistics, and git's repository.
fn bookkeeping(file: &Path) -> Option<PathBuf> {
    let database = file.to_str().and_then(|it| it.strip_suffix("-shm"));
    let folder = file.parent()?.file_name().unwrap_or_default().to_string_lossy();
    if database.is_some_and(|it| Path::new(it).is_file()) || folder.starts_with("hsperfdata_") {
        return Some(file.into());
    }
    let is_repository = |folder: &&Path| {
        folder.ends_with(".git")
            || (folder.join("HEAD").is_file() && folder.join("objects").is_dir())
    };
    file.ancestors().find(is_repository).map(Into::into)
}
