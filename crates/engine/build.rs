//! Records the compiler and profile, which results report as their toolchain.

use std::env::var;
use std::process::Command;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let version = String::from_utf8(Command::new(var("RUSTC")?).arg("--version").output()?.stdout)?;
    let release = version.split(' ').nth(1).unwrap_or_default();
    println!("cargo::rustc-env=EVIDENCE_RUSTC={release} {}", var("PROFILE")?);
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
