//! The statements in one query.

use super::lexer::Token;
use super::statement::Statement;

/// After `END`, these close a block that did not open with `BEGIN` or `CASE`.
const LOOPS: &[&str] = &["IF", "LOOP", "WHILE", "REPEAT", "FOR"];

/// A query without any statement is returned as it is, since the server still answers it.
pub(crate) fn split(query: &str) -> Vec<&str> {
    if !query.trim_end().trim_end_matches(';').contains(';') {
        return vec![query];
    }
    let tokens = Statement::read(query).tokens;
    let (mut statements, mut start, mut depth) = (Vec::new(), 0, 0);
    for at in 0..=tokens.len() {
        if tokens.get(at).is_some_and(|token| depth > 0 || !token.is(";")) {
            depth += nesting(&tokens[start..], at - start);
            continue;
        }
        if start < at {
            statements.push(&query[tokens[start].start..tokens[at - 1].span().end]);
        }
        (start, depth) = (at + 1, 0);
    }
    if statements.is_empty() { vec![query] } else { statements }
}

/// How the token `at` of a statement changes the depth at which a semicolon ends nothing. Only a
/// definition, such as that of a trigger or a procedure, has a body with statements in it.
fn nesting(statement: &[Token], at: usize) -> i64 {
    let is_at = |at: Option<usize>, words: &[&str]| {
        at.and_then(|at| statement.get(at)).is_some_and(|it| it.is_any(words))
    };
    let has_body =
        is_at(Some(0), &["CREATE"]) || (is_at(Some(0), &["BEGIN"]) && is_at(Some(1), &["NOT"]));
    match statement[at] {
        token if token.is("(") => 1,
        token if token.is(")") => -1,
        _ if !has_body => 0,
        token if token.is_any(&["BEGIN", "CASE"]) && !is_at(at.checked_sub(1), &["END"]) => 1,
        token if token.is("END") && !is_at(Some(at + 1), LOOPS) => -1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn only_a_semicolon_outside_quotes_comments_and_bodies_ends_a_statement() {
        for whole in [
            "SELECT ';' /* ; */;",
            "DO $$ BEGIN PERFORM 1; END $$",
            "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
            "CREATE PROCEDURE p() BEGIN IF a THEN SELECT CASE b WHEN 1 THEN 2 END; END IF; SELECT 3; END",
        ] {
            assert_eq!(split(&format!("BEGIN;{whole};; END")).len(), 3, "{whole}");
        }
        assert_eq!(split("SELECT 1; SELECT 2 -- two"), ["SELECT 1", "SELECT 2"]);
        assert_eq!(split("; ;  ;").len(), 1);
    }
}
