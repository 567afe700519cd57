//! Counts what SQLite really executes on a connection, through its trace hook.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::sync::{Mutex, PoisonError};

use rusqlite::{Connection, ffi};

use crate::sql::{FULL_SCAN_STEPS, STATEMENTS, TRANSACTIONS, counter_for};
use crate::{Case, Recorder};

impl Case {
    /// Counts the statements that `connection` runs in the timed region. Call it from `setup`.
    /// In the timing pass it installs nothing.
    ///
    /// ```
    /// # use evidence_harness::Case;
    /// let case = Case { counting: true, ..Case::default() };
    /// let db = rusqlite::Connection::open_in_memory()?;
    /// case.watch(&db);
    /// db.execute_batch(
    ///     "CREATE TABLE t(a); CREATE VIRTUAL TABLE words USING fts5(a);
    ///      CREATE TRIGGER copy AFTER INSERT ON t BEGIN INSERT INTO words VALUES (new.a); END",
    /// )?;
    /// let insert = "BEGIN; -- one row\n INSERT INTO t VALUES ('x'); COMMIT";
    /// let (_, counts) = case.recorder.count(|| db.execute_batch(insert));
    /// assert_eq!((counts["sql.statements"].total, counts["sql.transactions"].total), (1, 2));
    /// # Ok::<(), rusqlite::Error>(())
    /// ```
    pub fn watch(&self, connection: &Connection) {
        if !self.counting {
            return;
        }
        [STATEMENTS, TRANSACTIONS, FULL_SCAN_STEPS].iter().for_each(|it| self.recorder.declare(it));
        // Leaked, because the connection may call the hook for as long as it lives.
        let state: *mut TraceHookState = Box::leak(Box::new(TraceHookState {
            recorder: self.recorder.clone(),
            running: Mutex::default(),
        }));
        let events = ffi::SQLITE_TRACE_STMT | ffi::SQLITE_TRACE_PROFILE;
        // SAFETY: the handle is a live connection, and `state` is never freed.
        unsafe { ffi::sqlite3_trace_v2(connection.handle(), events, Some(on_event), state.cast()) };
    }
}

/// What the trace hook of one connection keeps between its calls.
struct TraceHookState {
    recorder: Recorder,
    /// SQLite announces a statement again for each trigger and foreign key action that it runs.
    running: Mutex<Vec<usize>>,
}

impl TraceHookState {
    /// Notes whether `statement` is running, and returns whether it was.
    fn set_running(&self, statement: usize, is_running: bool) -> bool {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let was_running = running.contains(&statement);
        running.retain(|other| *other != statement);
        running.extend(is_running.then_some(statement));
        was_running
    }
}

unsafe extern "C" fn on_event(
    event: c_uint,
    state: *mut c_void,
    statement: *mut c_void,
    detail: *mut c_void,
) -> c_int {
    // SAFETY: this is the pointer that `Case::watch` leaked.
    let state @ TraceHookState { recorder, .. } = unsafe { &*state.cast::<TraceHookState>() };
    let was_running = state.set_running(statement.addr(), event == ffi::SQLITE_TRACE_STMT);
    // SAFETY: for both events SQLite passes a live statement, whose text lives as long as it does.
    let text =
        unsafe { ffi::sqlite3_sql(statement.cast()).as_ref().map(|text| CStr::from_ptr(text)) };
    let Some((text, Ok(label))) = text.map(|text| (text, text.to_str())) else { return 0 };
    if event == ffi::SQLITE_TRACE_PROFILE {
        // SAFETY: the statement is live. The last argument resets the figure for its next run.
        let take = |figure| unsafe { ffi::sqlite3_stmt_status(statement.cast(), figure, 1) } as u64;
        let steps =
            take(ffi::SQLITE_STMTSTATUS_FULLSCAN_STEP) + take(ffi::SQLITE_STMTSTATUS_AUTOINDEX);
        recorder.add_labelled(FULL_SCAN_STEPS, label, steps);
        return 0;
    }
    // SAFETY: for this event `detail` is a string. For a nested statement it is a comment instead
    // of the statement's own text.
    if unsafe { CStr::from_ptr(detail.cast()) } == text && !was_running {
        recorder.add_labelled(counter_for(label), label, 1);
    }
    0
}
