//! The likeliest reading of a statement, on which every count is based.

use evidence_harness::sql::is_transaction_verb;

use super::lexer::{self, Dialect, Kind, Reading, Token};

pub(crate) struct Statement<'a> {
    pub(super) text: &'a str,
    /// Without comments.
    pub(super) tokens: Vec<Token<'a>>,
    /// How the other dialects read it, if they may differ.
    pub(super) other_readings: Vec<Reading<'a>>,
}

impl<'a> Statement<'a> {
    pub fn read(text: &'a str) -> Self {
        let mut likeliest = lexer::read(text, Dialect::Postgres);
        let mut other_readings = Vec::new();
        if lexer::depends_on_dialect(text) {
            for dialect in [Dialect::Sqlite, Dialect::MySql, Dialect::SqlServer] {
                let mut reading = lexer::read(text, dialect);
                if reading.oddities < likeliest.oddities {
                    std::mem::swap(&mut reading, &mut likeliest);
                }
                other_readings.push(reading);
            }
        }
        likeliest.tokens.retain(|token| token.kind != Kind::Comment);
        Self { text, tokens: likeliest.tokens, other_readings }
    }

    /// One message to a server can be `BEGIN; SELECT ...`, which is more than control.
    pub fn is_transaction_control(&self) -> bool {
        let does_work = |token: &Token| token.is_any(&["SELECT", "INSERT", "UPDATE", "DELETE"]);
        let is_control =
            |part: &[Token]| is_transaction_verb(part[0].text) && !part.iter().any(does_work);
        let parts = self.tokens.split(|token| token.is(";"));
        let mut parts = parts.filter(|part| !part.is_empty()).peekable();
        parts.peek().is_some() && parts.all(is_control)
    }
}
