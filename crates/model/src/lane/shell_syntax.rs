//! Finds where the commands of a shell script begin and end. It reads POSIX syntax, and steps over
//! the common additions of bash.

use std::ops::Range;

/// Bounds the recursion. No script that a person wrote nests so deeply.
const MAX_DEPTH: usize = 64;
const CLOSING_WORDS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

/// Pipelines joined by `&&` and `||`.
pub(super) struct Statement {
    pub span: Range<usize>,
    pub pipelines: Vec<Pipeline>,
    pub place: Place,
    /// Whether it ends its list.
    pub is_last: bool,
}

/// One command, or several joined by `|`.
pub(super) struct Pipeline {
    pub stages: Vec<Stage>,
    pub is_negated: bool,
    /// Whether `||` comes before it, so that it runs when an earlier one fails.
    pub is_fallback: bool,
}

pub(super) struct Stage {
    pub span: Range<usize>,
    /// The program's word. It is empty for a compound command or a bare assignment.
    pub program: Range<usize>,
}

/// What becomes of the exit status of a list of statements.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// It is the status of the script or of the enclosing command.
    Body,
    /// The next turn of the loop replaces it.
    Loop,
    /// The command that uses the output may ignore it.
    Substitution,
    /// `if`, `while` or `until` tests it.
    Condition,
}

/// The statements that run in the foreground, at every depth. None if the syntax is not understood.
pub(super) fn statements(script: &str) -> Option<Vec<Statement>> {
    let mut reader =
        Reader { text: script.as_bytes(), at: 0, depth: 0, heredocs: vec![], found: vec![] };
    reader.list(Place::Body)?;
    reader.peek().is_none().then_some(reader.found)
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    /// The delimiters of the here-documents that start after this line, and which strip tabs.
    heredocs: Vec<(Vec<u8>, bool)>,
    found: Vec<Statement>,
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|<>()".contains(&byte)
}

impl Reader<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn sees(&self, text: &str) -> bool {
        self.text[self.at..].starts_with(text.as_bytes())
    }

    fn take(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        self.at += if is_there { text.len() } else { 0 };
        is_there
    }

    fn sees_word(&self, word: &str) -> bool {
        self.sees(word) && self.text.get(self.at + word.len()).is_none_or(|next| ends_word(*next))
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.sees_word(word) && self.take(word)
    }

    fn expect_word(&mut self, word: &str) -> Option<()> {
        self.take_word(word).then_some(())
    }

    fn skip_to(&mut self, byte: u8) {
        let rest = &self.text[self.at..];
        self.at += rest.iter().position(|it| *it == byte).unwrap_or(rest.len());
    }

    fn skip_blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.sees("#") {
            self.skip_to(b'\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.take("\n") {
            for (delimiter, strips_tabs) in std::mem::take(&mut self.heredocs) {
                let mut is_over = false;
                while !is_over && self.peek().is_some() {
                    while strips_tabs && self.take("\t") {}
                    let start = self.at;
                    self.skip_to(b'\n');
                    is_over = self.text[start..self.at] == delimiter;
                    self.take("\n");
                }
            }
            self.skip_blanks();
        }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_DEPTH).then(|| read(self))??;
        self.depth -= 1;
        Some(())
    }

    fn list_is_over(&mut self) -> bool {
        self.skip_lines();
        self.peek().is_none()
            || [")", ";;", ";&"].iter().any(|it| self.sees(it))
            || CLOSING_WORDS.iter().any(|it| self.sees_word(it))
    }

    fn list(&mut self, place: Place) -> Option<()> {
        while !self.list_is_over() {
            let (start, found_before) = (self.at, self.found.len());
            let mut pipelines = vec![self.pipeline(false)?];
            while let Some(operator) = ["&&", "||"].into_iter().find(|it| self.take(it)) {
                self.skip_lines();
                pipelines.push(self.pipeline(operator == "||")?);
            }
            if self.take("&") {
                self.found.truncate(found_before);
                continue;
            }
            if !self.sees(";;") && !self.sees(";&") {
                self.take(";");
            }
            let span = start..pipelines.last()?.stages.last()?.span.end;
            let is_last = self.list_is_over();
            self.found.push(Statement { span, pipelines, place, is_last });
        }
        Some(())
    }

    fn pipeline(&mut self, is_fallback: bool) -> Option<Pipeline> {
        let is_negated = self.take_word("!");
        let mut stages = vec![self.stage()?];
        while !self.sees("||") && (self.take("|&") || self.take("|")) {
            self.skip_lines();
            stages.push(self.stage()?);
        }
        Some(Pipeline { stages, is_negated, is_fallback })
    }

    fn stage(&mut self) -> Option<Stage> {
        self.skip_blanks();
        let start = self.at;
        self.nested(Self::compound_command)?;
        let (mut end, mut program) = (self.at, start..start);
        loop {
            self.skip_blanks();
            let word_start = self.at;
            if self.take("<(") || self.take(">(") {
                // Bash does not wait for these, so they are in the background too.
                let found_before = self.found.len();
                self.parenthesised(Place::Substitution)?;
                self.found.truncate(found_before);
            } else if self.sees("<") || self.sees(">") || self.sees("&>") {
                self.redirection()?;
            } else if self.take("()") || self.take("( )") {
                self.skip_lines();
                self.nested(Self::compound_command)?;
            } else if self.peek().is_none_or(ends_word) {
                return (end > start).then_some(Stage { span: start..end, program });
            } else {
                self.word()?;
                let word = &self.text[word_start..self.at];
                let is_descriptor = word.iter().all(u8::is_ascii_digit);
                if program.is_empty() && !word.contains(&b'=') && !is_descriptor {
                    program = word_start..self.at;
                }
            }
            end = self.at;
        }
    }

    /// Reads nothing if the command here is a simple one.
    fn compound_command(&mut self) -> Option<()> {
        if self.sees("((") {
            self.balanced(b'(', b')')
        } else if self.take("(") {
            self.parenthesised(Place::Body)
        } else if self.take_word("{") {
            self.list(Place::Body)?;
            self.expect_word("}")
        } else if self.take_word("[[") {
            while !self.take_word("]]") {
                self.piece()?;
            }
            Some(())
        } else if self.take_word("if") {
            self.branches()
        } else if self.take_word("while") || self.take_word("until") {
            self.list(Place::Condition)?;
            self.loop_body()
        } else if self.take_word("for") {
            self.skip_blanks();
            if self.sees("((") { self.balanced(b'(', b')') } else { self.word() }?;
            while !self.list_is_over() {
                if !self.take(";") {
                    self.word()?;
                }
            }
            self.loop_body()
        } else if self.take_word("case") {
            self.cases()
        } else if self.take_word("function") {
            self.skip_blanks();
            self.word()?;
            self.skip_blanks();
            self.take("()");
            self.skip_lines();
            self.nested(Self::compound_command)
        } else {
            Some(())
        }
    }

    fn parenthesised(&mut self, place: Place) -> Option<()> {
        self.nested(|it| it.list(place))?;
        self.take(")").then_some(())
    }

    fn branches(&mut self) -> Option<()> {
        loop {
            self.list(Place::Condition)?;
            self.expect_word("then")?;
            self.list(Place::Body)?;
            if !self.take_word("elif") {
                break;
            }
        }
        if self.take_word("else") {
            self.list(Place::Body)?;
        }
        self.expect_word("fi")
    }

    fn loop_body(&mut self) -> Option<()> {
        self.expect_word("do")?;
        self.list(Place::Loop)?;
        self.expect_word("done")
    }

    fn cases(&mut self) -> Option<()> {
        self.skip_blanks();
        self.word()?;
        self.skip_lines();
        self.expect_word("in")?;
        self.skip_lines();
        while !self.take_word("esac") {
            while !self.take(")") {
                self.piece()?;
            }
            self.list(Place::Body)?;
            let _ = self.take(";;&") || self.take(";;") || self.take(";&");
            self.skip_lines();
        }
        Some(())
    }

    fn redirection(&mut self) -> Option<()> {
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];
        let operator = operators.into_iter().find(|it| self.take(it))?;
        self.skip_blanks();
        if self.sees("<(") || self.sees(">(") {
            return Some(());
        }
        let start = self.at;
        self.word()?;
        if matches!(operator, "<<" | "<<-") {
            let unquoted = self.text[start..self.at].iter().filter(|it| !b"'\"\\".contains(it));
            self.heredocs.push((unquoted.copied().collect(), operator == "<<-"));
        }
        Some(())
    }

    fn word(&mut self) -> Option<()> {
        let start = self.at;
        while let Some(byte) = self.peek() {
            // An array's values, or an extended pattern such as `@(a|b)`.
            if byte == b'(' && self.at > start && b"=@+*?!".contains(&self.text[self.at - 1]) {
                self.balanced(b'(', b')')?;
            } else if ends_word(byte) {
                break;
            } else {
                self.piece()?;
            }
        }
        (self.at > start).then_some(())
    }

    /// One character, quotation or expansion.
    fn piece(&mut self) -> Option<()> {
        if self.take("'") {
            self.skip_to(b'\'');
            self.take("'").then_some(())
        } else if self.take("\"") {
            while !self.take("\"") {
                self.nested(Self::piece_in_double_quotes)?;
            }
            Some(())
        } else {
            self.piece_in_double_quotes()
        }
    }

    fn piece_in_double_quotes(&mut self) -> Option<()> {
        if self.sees("$((") {
            self.at += 1;
            self.balanced(b'(', b')')
        } else if self.take("$(") {
            self.parenthesised(Place::Substitution)
        } else if self.sees("${") {
            self.at += 1;
            self.balanced(b'{', b'}')
        } else if self.take("`") {
            self.backquoted()
        } else {
            self.take("\\");
            self.peek().map(|_| self.at += 1)
        }
    }

    fn backquoted(&mut self) -> Option<()> {
        let (start, whole) = (self.at, self.text);
        while !self.sees("`") {
            self.take("\\");
            self.peek().map(|_| self.at += 1)?;
        }
        let end = self.at;
        // The shell removes a level of backslashes before it reads what is inside.
        if !whole[start..end].contains(&b'\\') {
            (self.text, self.at) = (&whole[..end], start);
            self.nested(|it| it.list(Place::Substitution))?;
        }
        (self.text, self.at) = (whole, end + 1);
        Some(())
    }

    fn balanced(&mut self, open: u8, close: u8) -> Option<()> {
        let mut level = 0;
        loop {
            level += i32::from(self.peek()? == open) - i32::from(self.peek()? == close);
            self.nested(Self::piece)?;
            if level == 0 {
                return Some(());
            }
        }
    }
}
