//! What text reaches stored files, and how statements are matched.

use serde_json::json;

use crate::sandbox::{Outcome, Sandbox};

/// A lane whose command reports `lines`, in which the shell fills in variables.
fn reporting(top: &str, lines: &str) -> Sandbox {
    let sandbox = Sandbox::with_lane(&format!("{top}\nvariants.a.command = 'sh report.sh'"));
    sandbox.write(
        "lanes/demo/report.sh",
        format!("cat >> \"$EVIDENCE_COUNTERS\" <<END\n{lines}\nEND"),
    );
    sandbox
}

#[test]
fn filters_count_tokens_and_transaction_control() {
    let sandbox = reporting(
        "counters.items.statements = 'FROM items'\ncounters.commits.statements = 'COMMIT'\n\
         counters.none.statements = 'FROM orders'",
        "sql.statements 3 select * from main.[items]\nsql.statements 5 select * from items_old\n\
         sql.statements 2 commit\nsql.transactions 4 COMMIT",
    );
    let result = sandbox.run("check --accept --json").exits(0).json();
    let names = ["items", "commits", "none", "sql.statements", "sql.transactions"];
    assert_eq!(
        json!(names.map(|name| &result["cells"][0]["counters"][name])),
        json!([3, 6, 0, 8, 6])
    );
}

#[test]
fn a_filter_that_reads_zero_by_mistake_is_an_error() {
    let check = |filter: &str| {
        let top = format!("counters.n.statements = '''{filter}'''");
        reporting(&top, "sql.statements 1 SELECT 1 FROM items").run("check --accept")
    };
    check("FROM item").exits(3).says("write the whole name or `FROM item*`");
    check("FROM item*").exits(0);
    check("FROM \"item\"").exits(0);
    check("id = 7").exits(2).says("write `id = ?`");
    check("").exits(2).says("is empty");
}

#[test]
fn a_filter_is_absent_when_the_text_that_it_needs_is_missing() {
    let top = "counters.n.statements = 'COMMIT'\ngates.g = { metric = 'n', equals = 0 }";
    for lines in ["sql.statements 1 (others)", "sql.statements 1 SELECT 1\nsql.transactions 1"] {
        reporting(top, lines).run("check").exits(3).says("`n` is absent");
    }
}

#[test]
fn accepted_labels_hold_no_secret_and_do_not_churn() {
    let sandbox = reporting(
        "",
        "queries 1 SELECT 1 FROM u WHERE a = 'MADEUP'\nsql.statements 1 SAVEPOINT s$$_x1\n\
         files 1 $EXPORTS/job-$$.csv\nfiles 1 part40\nlogins 1 with MADEUP@1",
    );
    let accept = || {
        let env = [("EXPORTS", "/mnt/MADEUP"), ("DB", "postgres://app:MADEUP%401@localhost/shop")];
        Outcome::of(sandbox.command("check --accept").envs(env)).exits(0);
        sandbox.read("results/demo/counts.json")
    };
    let accepted = accept();
    assert!(!accepted.contains("MADEUP"), "{accepted}");
    assert!(accepted.contains("$EXPORTS/*.csv") && accepted.contains("part40"), "{accepted}");
    assert_eq!(accept(), accepted);
}

#[test]
fn a_saved_lane_refers_to_variables_and_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "MADEUP-word\n");
    let run = |arguments: &[&str]| {
        Outcome::of(sandbox.command("").args(arguments).env("WORD", "MADEUP-word"))
    };
    let grep = format!("grep MADEUP-word '{}/data'", sandbox.root.display());
    let echoes = ["echo 'MADEUP-word'", "echo \"MADEUP-word\""];
    run(&["time", &grep, echoes[0], echoes[1], "--same-answer", "--runs=1", "--save-lane=demo"])
        .exits(0);
    let lane = sandbox.read("lanes/demo/lane.toml");
    assert!(
        !lane.contains("MADEUP") && !lane.contains("projé") && !lane.contains("answer = false"),
        "{lane}"
    );
    run(&["check", "--accept"]).exits(0);
    sandbox.run("check").exits(3).says("WORD");
}

#[test]
fn a_lane_is_not_saved_with_a_secret_that_it_cannot_refer_to() {
    let sandbox = Sandbox::new();
    for arguments in
        ["'echo MADEUPword'", "'echo {a}' --set a=MADEUPword", "cat --stdin MADEUPword"]
    {
        let mut command = sandbox.command(&format!("time {arguments} --save-lane demo"));
        let outcome = Outcome::of(command.env("DB", "postgres://app:MADEUPword@localhost/shop"));
        outcome.exits(2).says("the lane cannot be saved").omits("MADEUP");
    }
    assert!(!sandbox.has("lanes/demo"));
}

#[test]
fn a_saved_variant_with_unstable_output_has_no_answer() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time --shell 'echo $$' 'echo same' -n pid -n same --runs 1 --save-lane demo")
        .exits(0);
    let lane: toml::Table = sandbox.read("lanes/demo/lane.toml").parse().unwrap();
    let answer =
        |variant: &str| lane["variants"][variant].get("answer").and_then(|it| it.as_bool());
    assert_eq!((answer("pid"), answer("same")), (Some(false), None));
}

#[test]
fn time_masks_private_axis_values_and_passes_on_the_real_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("known", "MADEUP81tok https://ann:MADEUP@h.invalid plain\n");
    let time = |more: &str| {
        let set = "--set t=MADEUP81tok,https://ann:MADEUP@h.invalid,plain";
        let line = format!("time --runs 2 'grep -cF {{t}} known' {set} {more}");
        Outcome::of(sandbox.command(&line).env("API_TOKEN", "MADEUP81tok"))
    };
    let result = time("--json").exits(0).omits("MADEUP").json();
    assert_eq!(
        result["rules"]["axes"]["t"],
        json!(["$API_TOKEN", "https://***@h.invalid", "plain"])
    );
    time("--save-lane demo").exits(2).omits("MADEUP");
    assert!(!sandbox.has("lanes/demo"));
}

#[test]
fn axis_values_that_mask_alike_are_refused() {
    let sandbox = Sandbox::with_lane("axes.url = ['a']\nvariants.a.command = 'true {url}'");
    let urls = ["https://reader:MADEUP1@h.invalid", "https://admin:MADEUP2@h.invalid"];
    let set = format!("--set url={}", urls.join(","));
    for command in ["check --accept", "time 'true {url}'"] {
        let outcome = sandbox.run(&format!("{command} {set}"));
        outcome.exits(2).says("a variable of its own").omits("MADEUP");
    }
    let mut accept = sandbox.command(&format!("check --accept {set}"));
    Outcome::of(accept.envs([("READER", urls[0]), ("ADMIN", urls[1])])).exits(0);
    let accepted = sandbox.read("results/demo/counts.json");
    assert!(accepted.contains("$READER") && accepted.contains("$ADMIN"), "{accepted}");
}

#[test]
fn a_lane_is_not_saved_with_a_secret_in_an_option_or_a_header() {
    let sandbox = Sandbox::new();
    let save = |words: &str| sandbox.run(&format!("time 'true {words}' --runs 1 --save-lane demo"));
    for words in ["-u bob:MADEUP1", "--password MADEUP", "-H \"X-Api-Key: MADEUP\""] {
        save(words).exits(2).says("the lane cannot be saved").omits("MADEUP");
    }
    save("sort -u a:b python -u x.py").exits(0);
}

#[test]
fn counter_names_and_labels_lose_their_secrets() {
    let accept = |lines: &str| {
        let sandbox = reporting("", lines);
        let env = [("API_TOKEN", "MADEUP81tok"), ("METRIC", "cache_hits")];
        Outcome::of(sandbox.command("check --accept --json").envs(env)).omits("MADEUP")
    };
    let lines = "by.$API_TOKEN 2\ncache_hits 1 {\"password\": \"MADEUP\"}\nn 1 X-Api-Key: MADEUP";
    let result = accept(lines).exits(0).json();
    assert_eq!(
        result["cells"][0]["counters"],
        json!({"by.$API_TOKEN": 2, "cache_hits": 1, "n": 1})
    );
    accept("db://a:MADEUP@h 1\ndb://b:MADEUP@h 1").exits(3).says("would both be stored as");
}
