//! Records the compiler and profile, which results report as their toolchain, and builds the
//! libraries that are preloaded into measured programs.

use std::env::var;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let version = String::from_utf8(Command::new(var("RUSTC")?).arg("--version").output()?.stdout)?;
    let release = version.split(' ').nth(1).unwrap_or_default();
    println!("cargo::rustc-env=EVIDENCE_RUSTC={release} {}", var("PROFILE")?);
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(var("OUT_DIR")?);
    build_shared_library("src/valgrind/fixed_seeds.c", &folder.join("fixed_seeds.so"))?;
    build_shared_library("src/instrument/sqlite/preload.c", &folder.join("sqlite_preload.so"))
}

/// It links no C library, so that it loads beside any. Other systems than Linux get an empty file.
fn build_shared_library(source: &str, library: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={source}");
    if var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(std::fs::write(library, [])?);
    }
    let mut compiler = cc::Build::new().opt_level(2).debug(false).try_get_compiler()?.to_command();
    compiler
        .args(["-shared", "-fPIC", "-nostdlib", "-fno-stack-protector", source, "-o"])
        .arg(library);
    if compiler.status()?.success() {
        Ok(())
    } else {
        Err(format!("cannot compile {source}").into())
    }
}
