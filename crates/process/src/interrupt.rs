//! Ctrl-C as a flag, which every wait checks.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn listen() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, REQUESTED.clone())?;
    }
    Ok(())
}

pub fn requested() -> bool {
    REQUESTED.load(SeqCst)
}

/// Runs work that must happen even after Ctrl-C. A further Ctrl-C interrupts it too.
pub fn despite<T>(work: impl FnOnce() -> T) -> T {
    let earlier = REQUESTED.swap(false, SeqCst);
    let output = work();
    REQUESTED.fetch_or(earlier, SeqCst);
    output
}
