//! Turns Ctrl-C into a flag that every wait checks, so that the program can clean up before it
//! exits.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes SIGINT, SIGTERM and SIGHUP set the flag instead of killing the process.
pub fn listen() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, REQUESTED.clone())?;
    }
    Ok(())
}

/// Whether one of those signals has arrived.
pub fn requested() -> bool {
    REQUESTED.load(SeqCst)
}

/// Runs work that must happen even after Ctrl-C, such as a clean-up, by clearing the flag until it
/// is done. Another Ctrl-C interrupts that work too.
pub fn despite<T>(work: impl FnOnce() -> T) -> T {
    let earlier = REQUESTED.swap(false, SeqCst);
    let output = work();
    REQUESTED.fetch_or(earlier, SeqCst);
    output
}
