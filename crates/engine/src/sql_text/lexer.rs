//! Splits SQL into tokens as one database would.
//!
//! Unlike the tokenizer of a parser it accepts any text, and it copies none. A quote or a comment
//! that is never closed runs to the end, so that a statement that was cut off leaks nothing.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Postgres,
    Sqlite,
    MySql,
    SqlServer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A keyword, or a name without quotes.
    Word,
    /// A name in backticks or square brackets.
    QuotedName,
    /// A name, or in SQLite and MySQL possibly a string.
    DoubleQuoted,
    Literal,
    Parameter,
    Comment,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::QuotedName | Kind::DoubleQuoted)
    }

    pub fn is_value(&self) -> bool {
        matches!(self.kind, Kind::Literal | Kind::Parameter)
    }

    pub fn unquoted(&self) -> &'a str {
        self.text.trim_matches(['"', '`', '[', ']', '\''])
    }
}

/// A statement as one dialect reads it.
pub(super) struct Reading<'a> {
    pub tokens: Vec<Token<'a>>,
    /// How often the text has something that this database would probably refuse.
    pub oddities: usize,
}

/// False only for text that every dialect splits in the same way.
pub(super) fn depends_on_dialect(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.iter().enumerate().any(|(at, byte)| match (byte, bytes.get(at + 1)) {
        (b'$', next) => !next.is_some_and(u8::is_ascii_digit),
        (b'\\' | b'#' | b'[', _) | (b'/', Some(b'*')) | (b'-', Some(b'-')) => true,
        _ => false,
    })
}

pub(super) fn read(text: &str, dialect: Dialect) -> Reading<'_> {
    let last_line = text.trim_end().rfind('\n').map_or(0, |at| at + 1);
    let mut lexer = Lexer { text, dialect, last_line, at: 0, previous: None, oddities: 0 };
    let mut tokens = Vec::with_capacity(text.len() / 4);
    loop {
        lexer.skip_while(|byte| byte.is_ascii_whitespace() || byte == b'\x0b');
        let start = lexer.at;
        if start == text.len() {
            return Reading { tokens, oddities: lexer.oddities };
        }
        let kind = lexer.next_kind();
        let token = Token { kind, text: &text[start..lexer.at], start };
        if kind != Kind::Comment {
            lexer.previous = Some(token);
        }
        tokens.push(token);
    }
}

const BEFORE_A_TABLE: &[&str] = &["FROM", "JOIN", "INTO", "UPDATE", "TABLE"];
const BEFORE_A_COLUMN: &[&str] =
    &["SELECT", "AS", "WHERE", "AND", "OR", "ON", "BY", "SET", ".", ",", "(", "="];

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

fn continues_word(byte: u8) -> bool {
    starts_word(byte) || byte.is_ascii_digit()
}

struct Lexer<'a> {
    text: &'a str,
    dialect: Dialect,
    /// Where the last line of the text starts.
    last_line: usize,
    at: usize,
    /// The last token that was not a comment.
    previous: Option<Token<'a>>,
    oddities: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Zero past the end.
    fn peek(&self, ahead: usize) -> u8 {
        self.rest().get(ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, holds: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|byte| holds(**byte)).count();
    }

    fn skip_past(&mut self, end: &str) {
        match self.text[self.at..].find(end) {
            Some(found) => self.at += found + end.len(),
            None => self.run_to_the_end(),
        }
    }

    fn run_to_the_end(&mut self) {
        self.at = self.text.len();
        self.oddities += 2;
    }

    fn follows(&self, texts: &[&str]) -> bool {
        self.previous.is_some_and(|token| token.is_any(texts))
    }

    fn touches_an_operand(&self) -> bool {
        self.previous.is_some_and(|it| it.span().end == self.at && it.kind != Kind::Symbol)
    }

    fn odd_if(&mut self, is_odd: bool) {
        self.oddities += usize::from(is_odd);
    }

    fn next_kind(&mut self) -> Kind {
        let is_mysql = self.dialect == Dialect::MySql;
        match (self.peek(0), self.peek(1)) {
            (b'-', b'-') if !is_mysql || self.peek(2) <= b' ' => self.line_comment(),
            (b'/', b'*') => self.block_comment(),
            (b'#', _) => self.hash(),
            (b'\'', _) => self.string(false),
            (b'"', _) => {
                self.quoted(b'"', is_mysql);
                Kind::DoubleQuoted
            }
            (b'`', _) => {
                self.odd_if(matches!(self.dialect, Dialect::Postgres | Dialect::SqlServer));
                self.quoted(b'`', false);
                Kind::QuotedName
            }
            (b'[', _) => self.bracket(),
            (b'0'..=b'9', _) => self.number(),
            (b'.', b'0'..=b'9') if !self.touches_an_operand() => self.number(),
            (b'$', _) => self.dollar(),
            (b'?', _) => {
                self.at += 1;
                self.skip_while(|byte| byte.is_ascii_digit());
                Kind::Parameter
            }
            (b':', b':') | (b'@', b'@') => {
                self.odd_if(self.peek(0) == b':' && self.dialect != Dialect::Postgres);
                self.at += 2;
                Kind::Symbol
            }
            (b':' | b'@', next) if continues_word(next) && !self.touches_an_operand() => {
                self.named_parameter()
            }
            (b'%', _) if !self.touches_an_operand() => self.percent(),
            (first, _) if starts_word(first) => self.word(),
            (first, second) => {
                self.odd_if(first == b'\\' || (first, second) == (b'*', b'/'));
                self.symbol()
            }
        }
    }

    fn symbol(&mut self) -> Kind {
        self.at += 1;
        Kind::Symbol
    }

    fn line_comment(&mut self) -> Kind {
        let ends_at_return = self.dialect == Dialect::Postgres;
        self.skip_while(|byte| byte != b'\n' && !(ends_at_return && byte == b'\r'));
        Kind::Comment
    }

    fn block_comment(&mut self) -> Kind {
        let nests = matches!(self.dialect, Dialect::Postgres | Dialect::SqlServer);
        // MySQL runs the inside of `/*! ... */`, so a string there may hold `*/`.
        let holds_code = self.dialect == Dialect::MySql && self.peek(2) == b'!';
        let mut depth = 1;
        self.at += 2;
        while depth > 0 {
            match self.rest() {
                [] => {
                    self.run_to_the_end();
                    break;
                }
                [b'*', b'/', ..] => (depth, self.at) = (depth - 1, self.at + 2),
                [b'/', b'*', ..] if nests => (depth, self.at) = (depth + 1, self.at + 2),
                [quote @ (b'\'' | b'"'), ..] if holds_code => self.quoted(*quote, true),
                _ => self.at += 1,
            }
        }
        Kind::Comment
    }

    /// A comment in MySQL, an operator in PostgreSQL, and a temporary table in SQL Server.
    fn hash(&mut self) -> Kind {
        let is_last_line = self.at >= self.last_line;
        let starts_name = starts_word(self.peek(1)) || self.peek(1) == b'#';
        // As a comment, this would leave the statement without its table.
        if starts_name && is_last_line && self.follows(BEFORE_A_TABLE) {
            self.skip_while(|byte| byte == b'#');
            self.skip_while(continues_word);
            return Kind::Word;
        }
        let operand = self.rest().strip_prefix(b"#>>").or(self.rest().strip_prefix(b"#>"));
        let is_json_path = operand.map(<[u8]>::trim_ascii_start).is_some_and(|operand| {
            operand.starts_with(b"ARRAY[")
                || operand.first().is_some_and(|first| b"'$%?:(".contains(first))
        });
        if !is_json_path {
            if self.dialect == Dialect::MySql {
                return self.line_comment();
            }
            let has_left_operand = self.previous.is_some_and(|token| !token.is(";"));
            self.odd_if(self.dialect != Dialect::Postgres || !is_last_line || !has_left_operand);
        }
        self.symbol()
    }

    /// Moves past quoted text, in which a doubled `closing` stands for itself.
    fn quoted(&mut self, closing: u8, has_escapes: bool) {
        self.at += 1;
        loop {
            match *self.rest() {
                [] => return self.run_to_the_end(),
                [b'\\', _, ..] if has_escapes => self.at += 2,
                [first, second, ..] if first == closing && second == closing => self.at += 2,
                [first, ..] if first == closing => return self.at += 1,
                _ => self.at += 1,
            }
        }
    }

    fn string(&mut self, has_e_prefix: bool) -> Kind {
        // Django writes `ESCAPE '\'`. MySQL would refuse that, since it takes one character there.
        let is_lone_backslash =
            self.rest().starts_with(br"'\'") && self.peek(3) != b'\'' && self.follows(&["ESCAPE"]);
        let is_e_string = has_e_prefix && self.dialect == Dialect::Postgres;
        self.quoted(b'\'', is_e_string || (self.dialect == Dialect::MySql && !is_lone_backslash));
        while is_e_string && self.skip_to_continuation() {
            self.quoted(b'\'', true);
        }
        self.odd_if(continues_word(self.peek(0)));
        Kind::Literal
    }

    /// PostgreSQL joins a string on a later line to the one before it, with the same escapes.
    fn skip_to_continuation(&mut self) -> bool {
        let end = self.at;
        self.skip_while(|byte| byte.is_ascii_whitespace());
        while self.rest().starts_with(b"--") {
            self.line_comment();
            self.skip_while(|byte| byte.is_ascii_whitespace());
        }
        let continues = self.peek(0) == b'\'' && self.text[end..self.at].contains(['\n', '\r']);
        if !continues {
            self.at = end;
        }
        continues
    }

    /// A name in SQLite and SQL Server, and an array or a subscript in PostgreSQL.
    fn bracket(&mut self) -> Kind {
        let starts_name =
            starts_word(self.peek(1)) && !matches!(self.rest(), [_, b'E' | b'e', b'\'', ..]);
        let cannot_be_subscript = self.previous.is_none()
            || self.follows(BEFORE_A_TABLE)
            || self.follows(BEFORE_A_COLUMN);
        let is_name = match self.dialect {
            Dialect::Sqlite | Dialect::SqlServer => !self.follows(&["ARRAY"]),
            Dialect::Postgres | Dialect::MySql => starts_name && cannot_be_subscript,
        };
        if !is_name {
            return self.symbol();
        }
        match self.dialect {
            Dialect::SqlServer => self.quoted(b']', false),
            _ => self.skip_past("]"),
        }
        Kind::QuotedName
    }

    /// Letters that touch a number belong to it, as in `0xFF` and `1e-3`.
    fn number(&mut self) -> Kind {
        loop {
            self.skip_while(|byte| continues_word(byte) || byte == b'.');
            let is_exponent = self.text[..self.at].ends_with(['e', 'E']);
            match self.rest() {
                [b'+' | b'-', b'0'..=b'9', ..] if is_exponent => self.at += 1,
                _ => return Kind::Literal,
            }
        }
    }

    fn dollar(&mut self) -> Kind {
        let tag = self.rest()[1..].iter().take_while(|byte| continues_word(**byte)).count();
        let opens_string = self.peek(tag + 1) == b'$' && !self.peek(1).is_ascii_digit();
        if opens_string && self.dialect == Dialect::Postgres {
            let delimiter = &self.text[self.at..self.at + tag + 2];
            self.at += delimiter.len();
            self.skip_past(delimiter);
            return Kind::Literal;
        }
        self.odd_if(opens_string || self.dialect == Dialect::MySql);
        if tag == 0 { self.symbol() } else { self.named_parameter() }
    }

    fn named_parameter(&mut self) -> Kind {
        self.at += 1;
        self.skip_while(continues_word);
        Kind::Parameter
    }

    /// The parameters of Python's drivers are `%s` and `%(name)s`.
    fn percent(&mut self) -> Kind {
        let name = match self.rest() {
            [_, b'(', name @ ..] => {
                name.iter().take_while(|byte| continues_word(**byte)).count() + 2
            }
            _ => 0,
        };
        let is_closed = name == 0 || self.peek(name) == b')';
        if is_closed && self.peek(name + 1) == b's' && !continues_word(self.peek(name + 2)) {
            self.at += name + 2;
            return Kind::Parameter;
        }
        self.symbol()
    }

    fn word(&mut self) -> Kind {
        let start = self.at;
        self.skip_while(|byte| continues_word(byte) || byte == b'$');
        match (&self.text.as_bytes()[start..self.at], self.rest()) {
            (b"E" | b"e", [b'\'', ..]) => self.string(true),
            (b"X" | b"x" | b"B" | b"b" | b"N" | b"n", [b'\'', ..]) => self.string(false),
            (b"U" | b"u", [b'&', b'\'', ..]) => {
                self.at += 1;
                self.string(false)
            }
            // Oracle's `q'[it's]'`.
            (b"Q" | b"q", [b'\'', opening @ (b'[' | b'{' | b'(' | b'<'), ..]) => {
                self.skip_past(match opening {
                    b'[' => "]'",
                    b'{' => "}'",
                    b'(' => ")'",
                    _ => ">'",
                });
                Kind::Literal
            }
            _ => Kind::Word,
        }
    }
}
