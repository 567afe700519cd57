use evidence_harness::{Gate, Gates, Table, TableKind, Tables};

use super::meter::{BYTES_WRITTEN, COUNTERS, LISTS, SESSION_CALLS, TOOL_CALLS, WRITES};

const ASKING: &[&str] = &["original", "batched_saves"];
const SCANNING: &[&str] = &["original", "batched_saves", "trust_settled"];
const TRUSTING: &[&str] = &["trust_settled", "inventory_only", "split_inventory"];
const IDLE: &[&str] = &["inventory_only", "split_inventory"];
const SAVING_ONCE: &[&str] =
    &["batched_saves", "trust_settled", "inventory_only", "split_inventory"];

pub(super) fn assertions() -> Gates {
    let on = |counter, variants| Gate::on(counter).only("variant", variants);
    let gates = [
        ("no_tool_call", on(TOOL_CALLS, TRUSTING).equals(0)),
        ("no_session_touched", on(SESSION_CALLS, IDLE).equals(0)),
        ("no_listing", on(LISTS, IDLE).equals(0)),
        // The same zeros seen from outside, where no call can slip past a port.
        ("no_history_observed", on("observed.session_calls", IDLE).equals(0).if_observable()),
        ("no_listing_observed", on("fs.list", IDLE).equals(0).if_observable()),
        ("no_process_observed", on("proc.spawn", TRUSTING).equals(0).if_observable()),
        ("one_save", on(WRITES, SAVING_ONCE).equals(1)),
        (
            "one_inventory_written",
            on(BYTES_WRITTEN, &["inventory_only"]).slope_over("sessions").max(1),
        ),
        ("split_writes_little", on(BYTES_WRITTEN, &["split_inventory"]).max("2kB")),
        ("tool_call_each", on(TOOL_CALLS, ASKING).equals("sessions")),
        ("resolve_and_stat_each", on(SESSION_CALLS, SCANNING).equals("2 * sessions")),
        ("one_listing", on(LISTS, SCANNING).equals(1)),
        ("save_after_each", on(WRITES, &["original"]).equals("sessions + 1")),
    ];
    gates.into_iter().map(|(name, gate)| (name.into(), gate)).collect()
}

pub(super) fn tables() -> Tables {
    let ledger = |columns: &[&str]| Table::new(TableKind::Ledger).columns(columns);
    Tables::from([
        ("ledger".into(), ledger(&["time.p50", "time.range", "change", "disjoint", "verdict"])),
        ("resources".into(), ledger(&COUNTERS)),
        (
            "stages".into(),
            Table::new(TableKind::Stages).columns(&["tool", "serialisation", "persistence"]),
        ),
        ("slopes".into(), Table::new(TableKind::Slopes).columns(&["time", BYTES_WRITTEN])),
    ])
}
