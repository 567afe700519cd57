//! The SQL counters, whichever worker or observer reports them.

/// Top-level statements, labelled by their text. Those that triggers or virtual tables run are
/// left out.
pub const STATEMENTS: &str = "sql.statements";
/// `BEGIN`, `COMMIT` and the like.
pub const TRANSACTIONS: &str = "sql.transactions";
/// Rows that SQLite stepped over in full scans of a table, or to build an automatic index.
pub const FULL_SCAN_STEPS: &str = "sql.full_scan_steps";

/// Whether a statement that starts with this word controls a transaction.
pub fn is_transaction_verb(verb: &str) -> bool {
    const CONTROL: [&str; 8] =
        ["BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE"];
    CONTROL.iter().any(|word| word.eq_ignore_ascii_case(verb))
}

/// The counter that a statement belongs to.
pub fn counter_for(statement: &str) -> &'static str {
    let is_control = |part: &str| {
        let verb = part.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        is_transaction_verb(verb)
    };
    // One message to a server can be `BEGIN; SELECT ...`, which is more than control.
    if statement.trim_end_matches([';', ' ', '\n']).split(';').map(str::trim_start).all(is_control)
    {
        TRANSACTIONS
    } else {
        STATEMENTS
    }
}
