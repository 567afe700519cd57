//! Decides which of the working tree's files the old side should not have used.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use evidence_observe::Touched;

/// Folders that hold installed dependencies or git's data, which both sides may share. Paths are
/// canonical, so a link from one of them back into the tree does not count as inside it.
const NOT_THE_PROJECT: [&str; 4] = ["node_modules", "site-packages", "dist-packages", ".git"];
/// What marks a folder as a virtual or a conda environment.
const ENVIRONMENT_MARKERS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
/// Where package managers keep their downloads. CI jobs often put them inside the checkout.
const DOWNLOADS: [&str; 8] =
    [".cargo", ".rustup", ".gradle", ".m2", ".npm", ".nvm", ".pyenv", ".yarn"];
/// Source files, and compiled code that is not in the ELF format.
const CODE_EXTENSIONS: &str = "py pyc pyx js mjs cjs jsx ts mts cts tsx vue svelte wasm node rb \
    php pl pm lua r jl tcl awk sh bash zsh c h cc cpp cxx hh hpp s a rs rlib go zig swift java kt \
    scala clj groovy class jar war cs dll ex exs erl beam hs ml dart whl egg pyz pex";

pub(super) struct Trees<'a> {
    pub old: &'a Path,
    pub today: &'a Path,
    /// Files and folders that the old side may use whatever they hold.
    pub exempt: Vec<PathBuf>,
}

impl Trees<'_> {
    /// The touched files that the old tree has with other bytes, and the code that it lacks.
    pub fn stray_files(&self, touched: &Touched) -> BTreeSet<PathBuf> {
        let read = touched.read.iter().map(|file| python_source(file).unwrap_or(file.clone()));
        let files: BTreeSet<PathBuf> = read.chain(touched.executed.iter().cloned()).collect();
        files.into_iter().filter(|it| self.is_stray(it, touched.executed.contains(it))).collect()
    }

    fn is_stray(&self, file: &Path, was_executed: bool) -> bool {
        let Ok(relative) = file.strip_prefix(self.today) else { return false };
        let lies_in =
            |names: &[&str]| relative.iter().any(|it| names.iter().any(|name| it == *name));
        let is_exempt = self.exempt.iter().any(|path| file.starts_with(path));
        if is_exempt || lies_in(&NOT_THE_PROJECT) || !file.is_file() || self.in_environment(file) {
            return false;
        }
        match self.old.join(relative) {
            twin if twin.is_file() => !have_same_bytes(file, &twin).unwrap_or(false),
            _ => !lies_in(&DOWNLOADS) && (was_executed || is_code(file)),
        }
    }

    fn in_environment(&self, file: &Path) -> bool {
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.today);
        folders.any(|folder| ENVIRONMENT_MARKERS.iter().any(|name| folder.join(name).exists()))
    }
}

/// The source that a file such as `__pycache__/x.cpython-312.pyc` stands for. Python does not open
/// the source when the compiled file is up to date.
fn python_source(file: &Path) -> Option<PathBuf> {
    let (module, _interpreter) =
        file.file_name()?.to_str()?.strip_suffix(".pyc")?.split_once('.')?;
    let folder = file.parent()?;
    let folder = if folder.ends_with("__pycache__") { folder.parent()? } else { folder };
    Some(folder.join(format!("{module}.py")))
}

fn is_code(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    let mut start = Vec::new();
    CODE_EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
        || (File::open(file).and_then(|it| it.take(4).read_to_end(&mut start)).is_ok()
            && (start.starts_with(b"#!") || start == b"\x7fELF"))
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (one, mut other) = (File::open(one)?, File::open(other)?);
    if one.metadata()?.len() != other.metadata()?.len() {
        return Ok(false);
    }
    let (mut one, mut chunk) = (BufReader::with_capacity(1 << 16, one), Vec::new());
    while let expected @ [_, ..] = one.fill_buf()? {
        chunk.resize(expected.len(), 0);
        other.read_exact(&mut chunk)?;
        if chunk != expected {
            return Ok(false);
        }
        one.consume(chunk.len());
    }
    Ok(true)
}
