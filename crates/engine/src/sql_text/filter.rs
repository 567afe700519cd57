//! A lane's `statements` filter, which matches a run of tokens.

use evidence_harness::sql::is_transaction_verb;

use super::label::label;
use super::lexer::{Kind, Token};
use super::statement::Statement;
use super::value_positions::may_be_values;

pub(crate) struct Filter {
    written: String,
    terms: Vec<Term>,
}

#[derive(Clone, PartialEq)]
enum Term {
    /// A keyword or a name in lower case. An open end, written `*`, stands for any more letters.
    Name {
        text: String,
        open_start: bool,
        open_end: bool,
        is_quoted: bool,
    },
    /// Any value or parameter, or a list of them.
    Value,
    Symbol(String),
}

impl Filter {
    /// Refuses a filter that could not count what it says, with the next step.
    pub fn parse(written: &str) -> Result<Self, String> {
        let without_ellipses = written.replace(", ...", "");
        let mut tokens = Statement::read(&without_ellipses).tokens;
        while tokens.pop_if(|token| token.is(";")).is_some() {}
        if tokens.iter().any(|token| token.kind == Kind::Literal) {
            let shape = label(written);
            return Err(format!("holds a value, but values are never compared; write `{shape}`"));
        }
        let touch = |at: usize| {
            at > 0 && tokens.get(at).is_some_and(|it| tokens[at - 1].span().end == it.start)
        };
        let name_before = |at: usize| {
            touch(at) && tokens[at - 1].kind == Kind::Word && !tokens[at - 1].is("SELECT")
        };
        let name_after = |at: usize| {
            touch(at + 1) && tokens[at + 1].kind == Kind::Word && !tokens[at + 1].is("FROM")
        };
        let is_wildcard = |at: usize| tokens[at].is("*") && name_before(at) != name_after(at);
        let mut terms = Vec::new();
        for (at, token) in tokens.iter().enumerate().filter(|(at, _)| !is_wildcard(*at)) {
            if token.is_name() {
                terms.push(Term::Name {
                    text: token.unquoted().to_lowercase(),
                    open_start: touch(at) && is_wildcard(at - 1),
                    open_end: touch(at + 1) && is_wildcard(at + 1),
                    is_quoted: token.kind != Kind::Word
                        && token.unquoted().len() + 2 == token.text.len(),
                });
            } else if !token.is_value() {
                terms.push(Term::Symbol(token.text.into()));
            } else if terms.ends_with(&[Term::Value, Term::Symbol(",".into())]) {
                terms.pop();
            } else {
                terms.push(Term::Value);
            }
        }
        if terms.is_empty() {
            return Err("is empty; write a part of a statement, such as `FROM items`".into());
        }
        Ok(Self { written: written.trim().into(), terms })
    }

    pub fn names_transaction_control(&self) -> bool {
        matches!(&self.terms[0], Term::Name { text, .. } if is_transaction_verb(text))
    }

    pub fn matches(&self, statement: &Statement) -> bool {
        occurs(&self.terms, statement)
    }

    /// For a filter that matched nothing: why its author may have expected it to match
    /// `statement`, and what to write. Quoting a name says that only the whole name is meant.
    pub fn near_miss(&self, statement: &Statement) -> Option<String> {
        let opened = |start: bool, end: bool| {
            let mut terms = self.terms.clone();
            if let Some(Term::Name { open_start, is_quoted: false, .. }) = terms.first_mut() {
                *open_start |= start;
            }
            if let Some(Term::Name { open_end, is_quoted: false, .. }) = terms.last_mut() {
                *open_end |= end;
            }
            terms
        };
        let is_quoted = |term: &Term| matches!(term, Term::Name { is_quoted: true, .. });
        let quote = "put the name in double quotes if zero is right";
        let ends = [(false, true), (true, false), (true, true)];
        let means_whole_name = self.terms.last().is_some_and(is_quoted);
        if !means_whole_name && occurs(&opened(true, true), statement) {
            let ends = ends.into_iter().find(|ends| occurs(&opened(ends.0, ends.1), statement))?;
            let [start, end] = [ends.0, ends.1].map(|is_open| if is_open { "*" } else { "" });
            return Some(format!(
                "matches only part of a name in `{}`; write the whole name or `{start}{}{end}`, or {quote}",
                label(statement.text),
                self.written
            ));
        }
        let is_in_text = !self.terms.iter().any(is_quoted)
            && statement.text.to_lowercase().contains(&self.written.to_lowercase());
        is_in_text.then(|| {
            format!(
                "matches only inside a value, a comment or a name in `{}`; filter on a table or a \
                 column instead, or {quote}",
                label(statement.text)
            )
        })
    }
}

fn occurs(terms: &[Term], statement: &Statement) -> bool {
    let tokens = &statement.tokens[..];
    let values = if terms.contains(&Term::Value) { may_be_values(tokens) } else { Vec::new() };
    let is = |at: usize, text: &str| tokens.get(at).is_some_and(|token| token.is(text));
    let after_value = |at: usize| {
        let at = at + usize::from(is(at, "-"));
        values.get(at).is_some_and(|is_value| *is_value).then_some(at + 1)
    };
    let after_cast = |at: usize| if is(at, "::") { at + 2 } else { at };
    let step = |mut at: usize, (position, term): (usize, &Term)| match term {
        Term::Symbol(symbol) => is(at, symbol).then_some(at + 1),
        Term::Value => {
            at = after_value(at)?;
            if matches!(terms.get(position + 1), Some(Term::Symbol(next)) if next == "::") {
                return Some(at);
            }
            at = after_cast(at);
            // A leading `?` need not pass over a list, since the search also starts at its end.
            while let Some(next) = after_value(at + 1).filter(|_| position > 0 && is(at, ",")) {
                at = after_cast(next);
            }
            Some(at)
        }
        Term::Name { .. } => {
            // `WHERE a` also finds `WHERE ("t"."a"`.
            while position > 0 && is(at, "(") {
                at += 1;
            }
            while !has_name(tokens, at, term) {
                at = (position > 0 && is(at + 1, ".")).then_some(at + 2)?;
            }
            Some(at + 1)
        }
    };
    (0..tokens.len()).any(|start| terms.iter().enumerate().try_fold(start, step).is_some())
}

fn has_name(tokens: &[Token], at: usize, wanted: &Term) -> bool {
    let (Some(token), Term::Name { text, open_start, open_end, .. }) = (tokens.get(at), wanted)
    else {
        return false;
    };
    // SQLite takes a string as the name of a table.
    let is_table = || at > 0 && tokens[at - 1].is_any(&["FROM", "JOIN", "INTO", "UPDATE", "."]);
    if !(token.is_name() || token.kind == Kind::Literal && is_table()) {
        return false;
    }
    let name = token.unquoted();
    match (open_start, open_end) {
        (false, false) if name.is_ascii() => name.eq_ignore_ascii_case(text),
        (false, false) => name.to_lowercase() == *text,
        (false, true) => name.to_lowercase().starts_with(text),
        (true, false) => name.to_lowercase().ends_with(text),
        (true, true) => name.to_lowercase().contains(text),
    }
}
