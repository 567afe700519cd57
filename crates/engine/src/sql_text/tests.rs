use proptest::prelude::*;

use super::*;

#[test]
fn everyday_statements_keep_their_names() {
    for statement in [
        r#"SELECT "shop_customer"."id", "shop_customer"."name" FROM "shop_customer" WHERE "shop_customer"."id" = ? LIMIT ?"#,
        r#"SELECT COUNT(*) AS "__count" FROM "t" INNER JOIN "u" ON ("t"."a" = "u"."a")"#,
        r#"INSERT INTO "public"."User" ("email","name") VALUES (?, ...) ON CONFLICT ("email") DO UPDATE SET "name" = EXCLUDED."name" RETURNING "id""#,
        r#"select "id", "name" as "n", count("id") from "users" where "id" in (?, ...) and ("a" is null or "b" >= ?) order by "name" asc"#,
        r#"UPDATE users SET "order"=?, password=? WHERE users."key" = ?"#,
        r#"CREATE TABLE IF NOT EXISTS "t" ("id" integer PRIMARY KEY, "password" text DEFAULT ?)"#,
        "select `u`.`id`, c1_0.name from `users` as `u` join customer c1_0 on c1_0.id=?",
        "SELECT [u].[id] FROM [dbo].[order items] AS [u] JOIN #recent ON a = b",
        "SELECT memories.* FROM rarray(?) CROSS JOIN memories ON key = value",
        "SELECT a[?], data #>> ? FROM t WHERE b = ANY(ARRAY[?, ...])",
        r#"SELECT "u"."id" FROM "users" "u" LEFT JOIN "posts" "p" ON "p"."a" = "u"."id""#,
        "SAVEPOINT snapshot",
        "PRAGMA journal_mode = WAL",
    ] {
        assert_eq!(label(statement), statement);
    }
}

#[test]
fn removes_values_and_collapses_lists() {
    for (statement, expected) in [
        (
            "SELECT * FROM t1\n WHERE a = 'it''s' AND b=-1.5e3;",
            "SELECT * FROM t1 WHERE a = ? AND b=?",
        ),
        (
            "select 1 where id in (1, 2,3) or x IN ($1)",
            "select ? where id in (?, ...) or x IN (?, ...)",
        ),
        (r#"INSERT INTO "t 2" VALUES (1,'a'), (2,"b")"#, r#"INSERT INTO "t 2" VALUES (?, ...)"#),
        ("SELECT x'00ff' || 'cut off", "SELECT ? || ?"),
        (
            r#"SELECT a FROM "t" WHERE "t"."a" LIKE %s ESCAPE '\' AND b = 1"#,
            r#"SELECT a FROM "t" WHERE "t"."a" LIKE ? ESCAPE ? AND b = ?"#,
        ),
        ("SELECT a AS [owner's], 'x' FROM t", "SELECT a AS [owner's], ? FROM t"),
        (
            "SELECT a FROM t /*app='shop'*/ WHERE b IN (@id_0, @id_1)",
            "SELECT a FROM t WHERE b IN (?, ...)",
        ),
        ("a IN (%(id_1_1)s::INTEGER, :b, $c) AND d = :d_3", "a IN (?, ...) AND d = ?"),
        (r#"RELEASE SAVEPOINT "s1403_x1""#, "RELEASE SAVEPOINT ?"),
        ("ROLLBACK TO SAVEPOINT active_record_1", "ROLLBACK TO SAVEPOINT ?"),
        (
            r#"DECLARE "_django_curs_14_sync_1" CURSOR FOR SELECT a1 FROM t"#,
            "DECLARE ? CURSOR FOR SELECT a1 FROM t",
        ),
        (r#"FETCH FORWARD 100 FROM "c_7f3a_1""#, "FETCH FORWARD ? FROM ?"),
        ("DEALLOCATE __asyncpg_stmt_1a__", "DEALLOCATE ?"),
        ("DROP TABLE import_48213", "DROP TABLE import_*"),
        ("CREATE USER u IDENTIFIED BY pa-ss", "CREATE USER u IDENTIFIED BY ?"),
    ] {
        assert_eq!(label(statement), expected);
    }
}

#[test]
fn no_secret_survives_in_a_known_hiding_place() {
    for statement in [
        r"INSERT INTO u VALUES ('O\'Neil', 'SECRET')",
        r"INSERT INTO u VALUES ('O\'Neil SECRET",
        r"INSERT INTO u VALUES ('C:\', 'SECRET')",
        "SELECT /* a /* b */ SECRET */ 1",
        "SELECT 1 # SECRET",
        "SELECT q'[it's SECRET]'",
        "SELECT $é$ SECRET $é$",
        "SELECT E'a' -- b\n'c\\' SECRET'",
        "SELECT /*! 'a */ SECRET' */ 1",
        r#"SELECT "SECRET", a FROM t"#,
        r#"SELECT a FROM "t" UNION SELECT "SECRET""#,
        r#"SELECT a FROM "t" WHERE "SECRET" = a OR "SECRET" = "t"."a" OR b BETWEEN "SECRET" AND "SECRET""#,
        r#"SELECT CASE a WHEN "SECRET" THEN "SECRET" END, trim(a FROM "SECRET") FROM "t""#,
        r#"UPDATE "t" SET "a" = "a" || "SECRET" WHERE b IS DISTINCT FROM "SECRET""#,
        r#"INSERT INTO "t" VALUES ("SECRET", lower("SECRET"))"#,
        r#"VACUUM INTO "SECRET""#,
        "PRAGMA key = SECRET",
        "PRAGMA main.rekey(SECRET)",
        "ATTACH 'a' AS b KEY SECRET",
        "BEGIN; SET LOCAL app.tenant TO SECRET",
        "ALTER ROLE r WITH PASSWORD SECRET",
    ] {
        assert!(!label(statement).contains("SECRET"), "{}", label(statement));
        assert!(!without_sql_values(&format!("SELECT 1; {statement}")).contains("SECRET"));
    }
}

#[test]
fn finds_sql_in_free_text_and_leaves_other_text() {
    for text in ["part40", "update user 3 times", "select item 3", "DELETE /a/7", "a/select/from"] {
        assert_eq!(without_sql_values(text), text);
    }
    for (text, expected) in [
        ("select a from t where b = 'x'", "select a from t where b = ?"),
        ("replica 2: update t set a = 5", "replica 2: update t set a = ?"),
        ("/* ann's */ delete from t where a = 'x'", "delete from t where a = ?"),
        ("ann's query: SELECT 'x'", "… SELECT"),
    ] {
        assert_eq!(without_sql_values(text), expected);
    }
}

#[test]
fn transaction_control_is_read_past_comments_and_strings() {
    for control in ["/* a; b */ COMMIT;", "# it's\nBEGIN", "/* a /* b */ END", "SAVEPOINT \"a;b\""]
    {
        assert!(Statement::read(control).is_transaction_control(), "{control}");
    }
    for work in ["BEGIN; SELECT 1", "BEGIN SELECT 1; END", "-- COMMIT", ""] {
        assert!(!Statement::read(work).is_transaction_control(), "{work}");
    }
}

#[test]
fn filters_match_whole_tokens() {
    for (filter, statement, is_match) in [
        ("FROM items", "select * from main.[items]", true),
        ("FROM items", r#"SELECT 1 FROM "public"."items""#, true),
        ("FROM items", r"SELECT 'O\'Neil' FROM items", true),
        ("FROM items", r"SELECT 'C:\' FROM items", true),
        ("FROM items", "SELECT a # b FROM items", true),
        ("FROM items", "SELECT 'FROM items' FROM t -- FROM items", false),
        ("WHERE a = ?", "where a=$1", true),
        ("WHERE a = ?", "where a = :name", true),
        ("WHERE a = ?", r#"WHERE ("t"."a" = %s AND b)"#, true),
        ("WHERE a = ?", "where a = -1", true),
        ("WHERE a = ?", "where a = b", false),
        ("a IN (?, ...) AND b", "a in (1::int, 2::int) and b", true),
        ("VALUES (?, ?)", "values (1, 2, 3)", true),
        ("::text", "SELECT $1::text", true),
        ("SELECT * FROM t", "select*from t", true),
        ("commit;", "COMMIT", true),
        ("items", "SELECT 1 FROM items_archive, order_items", false),
        ("FROM items*", "SELECT 1 FROM items_archive", true),
        ("*items", "SELECT 1 FROM order_items", true),
    ] {
        let found = Filter::parse(filter).unwrap().matches(&Statement::read(statement));
        assert_eq!(found, is_match, "{filter} in {statement}");
    }
}

#[test]
fn a_doubtful_filter_says_what_to_write() {
    let miss = |filter, text| Filter::parse(filter).unwrap().near_miss(&Statement::read(text));
    assert!(miss("FROM item", "select 1 from items").unwrap().contains("`FROM item*`"));
    assert!(miss("ann", "select 'ann'").unwrap().contains("inside a value"));
    assert_eq!(miss("FROM \"item\"", "select 1 from items"), None);
    assert_eq!(miss("FROM orders", "select 1 from items"), None);
    assert!(Filter::parse("a = 'x'").err().unwrap().contains("write `a = ?`"));
    assert!(Filter::parse(" -- ").err().unwrap().contains("is empty"));
}

/// Each way in which the dialect of that number can hold `text` as a value or a comment.
fn spellings(dialect: usize, text: &str) -> Vec<String> {
    let doubled = |quote: &str| format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)));
    let escaped = |quote: &str| {
        format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")))
    };
    let (line, block) = (text.replace('\n', " "), text.replace('*', " "));
    let nested = format!("1 /* /* {block} */ {block} */");
    let mut spellings = match dialect {
        0 => vec![
            doubled("'"),
            nested,
            format!("E{}", escaped("'")),
            format!("E'a'\n{}", escaped("'")),
            format!("$é${text}$é$"),
            format!("ARRAY[{}]", doubled("'")),
        ],
        1 => vec![doubled("'"), doubled("\""), "[o'clock]".into(), format!("1 /* /* {block} */")],
        2 => vec![escaped("'"), escaped("\""), "`o'clock`".into(), format!("1 # {line}\n")],
        _ => vec![format!("N{}", doubled("'")), "[a]]'b]".into(), nested],
    };
    spellings.push(format!("1 -- {line}\n"));
    spellings
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_planted_secret_survives_in_any_dialect(
        dialect in 0..4usize,
        values in prop::collection::vec((r#"['"\\`\[\]#$/*;(). \n-]{0,4}ZZ['"\\`\[\]#$/*;(). \n-]{0,4}ZZ"#, any::<prop::sample::Index>()), 1..4),
        cut in prop::option::of(any::<prop::sample::Index>()),
    ) {
        let values = values.iter().map(|(text, form)| form.get(&spellings(dialect, text)).clone());
        let whole = format!("UPDATE t SET a = {} WHERE c", values.collect::<Vec<_>>().join(", b = "));
        let kept = cut.map_or(whole.len(), |cut| cut.index(whole.len()));
        let label = label(&whole.chars().take(kept).collect::<String>());
        prop_assert!(!label.contains('Z'), "{whole} became {label}");
    }

    #[test]
    fn any_text_can_be_read(text in r#"(['"\\`\[\]#$/*;().,=%:@ \n?-]|é|E|1|s|SET |FROM |KEY ){0,14}"#) {
        prop_assert!(label(&text).len() <= 3 * text.len());
        let statement = Statement::read(&text);
        if let Ok(filter) = Filter::parse(&text) {
            prop_assert!(filter.near_miss(&Statement::read("")).is_none());
            filter.matches(&statement);
        }
    }
}
