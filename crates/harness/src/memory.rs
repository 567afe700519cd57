use crate::{BadInput, Result};

/// This machine's physical memory.
pub fn memory_bytes() -> u64 {
    // SAFETY: `sysconf` only reads a system setting.
    let setting = |name| unsafe { libc::sysconf(name) }.max(0) as u64;
    setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE)
}

/// For [`Lane::axes`](crate::Lane::axes): refuses a size at once, instead of after the machine
/// has run out of memory. `what` names the size, as in `n=1000000000`.
pub fn ensure_fits_memory(what: &str, bytes: u64) -> Result<()> {
    let [needed, limit] = [bytes, memory_bytes()].map(|bytes| bytes as f64 / 1e9);
    if needed <= limit {
        return Ok(());
    }
    Err(BadInput::because(format!(
        "{what} needs about {needed:.1} GB, and the limit is this machine's memory, {limit:.1} GB; \
         choose a smaller size"
    )))
}
