//! Records the compiler and profile, which results report as their toolchain, and builds the
//! library that is preloaded into programs whose instructions are counted.

use std::env::var;
use std::error::Error;
use std::path::Path;
use std::process::Command;

const FIXED_SEEDS: &str = "src/valgrind/fixed_seeds.c";

fn main() -> Result<(), Box<dyn Error>> {
    let version = String::from_utf8(Command::new(var("RUSTC")?).arg("--version").output()?.stdout)?;
    let release = version.split(' ').nth(1).unwrap_or_default();
    println!("cargo::rustc-env=EVIDENCE_RUSTC={release} {}", var("PROFILE")?);
    println!("cargo::rerun-if-changed=build.rs");
    build_shared_library(FIXED_SEEDS, &Path::new(&var("OUT_DIR")?).join("fixed_seeds.so"))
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
