//! Which tokens stand for a value, though some of them are spelt like a name.

use super::lexer::{Kind, Token};

/// For each token, whether it may be a value, a secret or a name that a driver made up.
pub(super) fn may_be_values(tokens: &[Token]) -> Vec<bool> {
    let mut values = Vec::with_capacity(tokens.len());
    for part in tokens.split_inclusive(|token| token.is(";")) {
        let start = values.len();
        values.extend(part.iter().map(|it| it.is_value() || it.kind == Kind::DoubleQuoted));
        let values = &mut values[start..];
        if part.iter().any(|token| token.kind == Kind::DoubleQuoted) {
            double_quoted_names(part).into_iter().for_each(|name| values[name] = false);
        }
        generated_names(part).for_each(|name| values[name] = true);
        let arguments = unquoted_arguments(part).unwrap_or(part.len());
        for (token, is_value) in part.iter().zip(values).skip(arguments) {
            *is_value |= !token.is(";");
        }
    }
    values
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Clause {
    #[default]
    Other,
    Select,
    Tables,
    Assignments,
    /// The columns of an `INSERT`, a table or an index.
    Columns,
    /// `ORDER BY`, `GROUP BY` and `RETURNING`.
    Output,
    Condition,
}

/// One level of parentheses.
#[derive(Default)]
struct Scope {
    clause: Clause,
    /// Tells the `FROM` of a query from that of `trim(a FROM b)`.
    is_query: bool,
    /// Items of a select list, which are columns only if a `FROM` follows.
    selected: Vec<usize>,
}

const BEFORE_A_NAME: &[&str] = &[
    "JOIN",
    "UPDATE",
    "TABLE",
    "EXISTS",
    "INDEX",
    "VIEW",
    "TRIGGER",
    "COLUMN",
    "CONSTRAINT",
    "REFERENCES",
    "TRUNCATE",
    "SAVEPOINT",
    "RELEASE",
    "DECLARE",
    "CLOSE",
    "COLLATE",
    "OF",
    "::",
];
const COMPARISONS: &[&str] = &["=", "<", ">", "!", "IN", "IS", "NOT", "LIKE", "ILIKE", "BETWEEN"];

/// SQLite and MySQL read `"x"` as a string wherever a value can stand. So it is a name only where
/// the grammar needs one, or where a column usually stands in a statement that quotes its tables.
fn double_quoted_names(tokens: &[Token]) -> Vec<usize> {
    let (mut names, mut likely_columns, mut quotes_tables) = (Vec::new(), Vec::new(), false);
    let (mut scope, mut outer) = (Scope::default(), Vec::new());
    let mut defines_index = false;
    // Whether the tokens just read name a table whose columns may follow in parentheses.
    let mut is_at_target = false;
    for (at, token) in tokens.iter().enumerate() {
        let near = |offset: isize| at.checked_add_signed(offset).and_then(|at| tokens.get(at));
        let has = |offset, texts: &[&str]| near(offset).is_some_and(|it| it.is_any(texts));
        let opens_target = has(-1, &["TABLE", "REFERENCES"])
            || (has(-1, &["EXISTS"]) && has(-2, &["IF", "NOT"]))
            || (has(-1, &["INTO"]) && !tokens[0].is("VACUUM"))
            || (has(-1, &["ON"]) && defines_index);
        if token.kind == Kind::DoubleQuoted {
            let starts_item = has(-1, &[",", "(", "SELECT", "DISTINCT", "BY", "SET", "RETURNING"]);
            let ends_item = near(1).is_none_or(|next| match next.kind {
                Kind::Word if next.is("AS") => near(2).is_some_and(|it| it.kind != Kind::Word),
                Kind::Word => next.is_any(&["FROM", "ASC", "DESC", "LIMIT", "ORDER", "HAVING"]),
                _ => next.is_any(&[",", ")", ";"]),
            });
            let is_table = opens_target
                || has(-1, &["UPDATE", "JOIN"])
                || (scope.clause == Clause::Tables && has(-1, &["FROM", ",", "ONLY"]));
            let is_name = is_table
                || has(-1, &["."])
                || has(1, &[".", "("])
                || has(-1, BEFORE_A_NAME)
                || (has(-1, &["AS"]) && scope.is_query)
                || (has(1, &["AS"]) && has(2, &["("]))
                || match scope.clause {
                    Clause::Columns => starts_item,
                    Clause::Tables => {
                        near(-1).is_some_and(|table| table.kind == Kind::DoubleQuoted)
                    }
                    Clause::Assignments => starts_item && has(1, &["="]),
                    _ => false,
                };
            let is_operator = |it: &Token| it.is_any(COMPARISONS) || it.is_any(&["(", "-"]);
            let other_side = (1..6).find(|&offset| !near(offset).is_some_and(is_operator));
            let faces_a_value = other_side
                .filter(|offset| !has(offset + 1, &["."]))
                .and_then(near)
                .is_some_and(|it| {
                    it.is_value()
                        || it.kind == Kind::DoubleQuoted
                        || it.is_any(&["NULL", "TRUE", "FALSE", "SELECT"])
                });
            let is_compared = has(-1, &["WHERE", "AND", "OR", "NOT", "ON", "HAVING", "("])
                && has(1, COMPARISONS)
                && faces_a_value;
            let is_aggregated = has(-2, &["COUNT", "SUM", "AVG", "MIN", "MAX"]) && has(1, &[")"]);
            quotes_tables |= is_table;
            match scope.clause {
                _ if is_name => names.push(at),
                _ if !token.unquoted().chars().all(|c| c.is_alphanumeric() || c == '_') => {}
                _ if is_aggregated => likely_columns.push(at),
                Clause::Select if starts_item && (ends_item || has(1, &["IN"])) => {
                    scope.selected.push(at)
                }
                Clause::Output if starts_item && ends_item => likely_columns.push(at),
                Clause::Condition if is_compared => likely_columns.push(at),
                _ => {}
            }
        } else if token.is("(") {
            let is_grouping = has(-1, &["WHERE", "AND", "OR", "NOT", "ON", "("]);
            let clause = match scope.clause {
                _ if is_at_target || has(-1, &["CONFLICT", "USING", "KEY", "UNIQUE"]) => {
                    Clause::Columns
                }
                Clause::Condition if is_grouping => Clause::Condition,
                _ => Clause::Other,
            };
            outer.push(std::mem::replace(&mut scope, Scope { clause, ..Scope::default() }));
        } else if token.is(")") {
            scope = outer.pop().unwrap_or_default();
        } else if token.kind == Kind::Word && !has(-1, &["."]) {
            defines_index |= token.is("INDEX") && tokens[0].is("CREATE");
            scope.is_query |= token.is_any(&["SELECT", "DELETE", "UPDATE", "FETCH"]);
            if token.is("FROM") && scope.is_query && !has(-1, &["DISTINCT"]) {
                likely_columns.append(&mut scope.selected);
                scope.clause = Clause::Tables;
            } else if let Some(clause) = clause_opened_by(token) {
                scope.selected.clear();
                scope.clause = clause;
            }
        }
        is_at_target = (opens_target && token.is_name())
            || (is_at_target && (token.is(".") || has(-1, &["."])));
    }
    names.extend(likely_columns.into_iter().filter(|_| quotes_tables));
    names
}

fn clause_opened_by(keyword: &Token) -> Option<Clause> {
    const OPENERS: [(&[&str], Clause); 6] = [
        (&["SELECT"], Clause::Select),
        (&["JOIN"], Clause::Tables),
        (&["SET"], Clause::Assignments),
        (&["BY", "RETURNING"], Clause::Output),
        (&["WHERE", "ON", "HAVING"], Clause::Condition),
        (&["VALUES", "LIMIT", "UNION", "EXCEPT", "INTERSECT"], Clause::Other),
    ];
    OPENERS.iter().find(|(keywords, _)| keyword.is_any(keywords)).map(|(_, clause)| *clause)
}

/// Drivers number their savepoints, cursors and prepared statements, often with a process id.
fn generated_names(tokens: &[Token]) -> impl Iterator<Item = usize> {
    const VERBS: &[&str] = &[
        "SAVEPOINT",
        "SAVE",
        "RELEASE",
        "ROLLBACK",
        "COMMIT",
        "BEGIN",
        "DECLARE",
        "FETCH",
        "MOVE",
        "OPEN",
        "CLOSE",
        "PREPARE",
        "EXECUTE",
        "DEALLOCATE",
        "LISTEN",
        "UNLISTEN",
        "NOTIFY",
    ];
    let ends_head = |token: &Token| token.is_any(&["FOR", "AS", "(", "SELECT"]);
    let head = match tokens[0].is_any(VERBS) {
        true => tokens.iter().position(ends_head).unwrap_or(tokens.len()),
        false => 0,
    };
    let is_cursor = |at: usize| at >= 2 && tokens[at - 1].is("OF") && tokens[at - 2].is("CURRENT");
    (0..tokens.len()).filter(move |&at| {
        (at < head || is_cursor(at))
            && tokens[at].is_name()
            && tokens[at].text.contains(|c: char| c.is_ascii_digit())
    })
}

/// Where the arguments start in a statement that takes values without quotes, such as
/// `PRAGMA key = x`, `SET app.tenant = x` and `CREATE USER u IDENTIFIED BY x`.
fn unquoted_arguments(tokens: &[Token]) -> Option<usize> {
    const QUERIES: &[&str] = &[
        "SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "REPLACE", "MERGE", "EXPLAIN", "DECLARE",
        "PREPARE", "(",
    ];
    const SETTINGS: &[&str] = &[
        "ON",
        "OFF",
        "TRUE",
        "FALSE",
        "DEFAULT",
        "WAL",
        "DELETE",
        "MEMORY",
        "NORMAL",
        "FULL",
        "EXCLUSIVE",
        "TRUNCATE",
        "PUBLIC",
        "UTF8",
        "UTF8MB4",
    ];
    const PRAGMAS_ON_TABLES: &[&str] =
        &["table_info", "table_xinfo", "index_list", "index_info", "foreign_key_list"];
    let defines_schema = tokens[0].is_any(&["CREATE", "ALTER", "DROP"])
        && tokens.iter().take(4).any(|it| it.is_any(&["TABLE", "INDEX", "VIEW", "TRIGGER"]));
    let is_setting =
        tokens[0].is_any(&["PRAGMA", "SET"]) || tokens[0].is("ALTER") && !defines_schema;
    if tokens[0].is_any(QUERIES) {
        return None;
    }
    let announces_secret = |token: &Token| {
        let word = token.text.to_ascii_uppercase();
        let endings = ["PASSWORD", "PASSPHRASE", "SECRET", "TOKEN", "KEY", "CREDENTIALS"];
        word == "IDENTIFIED" || !defines_schema && endings.iter().any(|it| word.ends_with(it))
    };
    let assigns = |token: &Token| is_setting && token.is_any(&["=", "TO", "("]);
    let marker = tokens.iter().position(|token| announces_secret(token) || assigns(token))?;
    let joiners = tokens[marker + 1..].iter().take_while(|it| it.is_any(&["BY", "=", "TO"]));
    let start = marker + 1 + joiners.count();
    let is_known_safe = assigns(&tokens[marker])
        && (tokens[..marker].last().is_some_and(|name| name.is_any(PRAGMAS_ON_TABLES))
            || tokens[start..]
                .iter()
                .all(|it| it.is_value() || it.kind == Kind::Symbol || it.is_any(SETTINGS)));
    (!is_known_safe).then_some(start)
}
