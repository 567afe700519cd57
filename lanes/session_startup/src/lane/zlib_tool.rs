//! Running this program as the `zlib` compression tool.

use std::process::ExitCode;

/// The arguments with which the running program becomes the `zlib` tool.
pub const ZLIB_TOOL: [&str; 2] = ["worker", "zlib"];

/// The `main` of the `zlib` tool.
pub fn zlib_tool() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1 + ZLIB_TOOL.len()).collect();
    match crate::zlib::run(&arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>()) {
        Ok(output) => {
            print!("{output}");
            ExitCode::SUCCESS
        }
        Err(usage) => {
            eprintln!("{usage}");
            ExitCode::from(2)
        }
    }
}
