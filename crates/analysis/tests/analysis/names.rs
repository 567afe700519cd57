//! Names in tables and tolerances that stand for nothing.

use evidence_analysis::names::{check_counters, check_stages};
use evidence_model::LaneResult;

use crate::edits::*;

fn lane(columns: &str) -> String {
    format!(
        "axes.n = [1, 2]\nvariants.a = {{}}\ntables.t = {{ kind = 'ledger', columns = {columns} }}"
    )
}

fn refusal(result: LaneResult) -> String {
    check_counters(&result.record, &result.rules).err().map(|it| it.message).unwrap_or_default()
}

#[test]
fn an_unknown_column_or_tolerance_is_refused_with_the_nearest_name() {
    for (typed, meant) in [("speed_up", "speedup"), ("fs.opne", "fs.open"), ("opps", "ops")] {
        let message = refusal(measured(&lane(&format!("['{typed}']"))));
        assert!(
            message.contains(&format!("no column `{typed}`; did you mean `{meant}`?")),
            "{message}"
        );
    }
    assert!(
        refusal(base_with("tolerance.opps = 1")).contains("no metric `opps`; did you mean `ops`")
    );
}

#[test]
fn built_in_names_and_counters_of_any_cell_are_let_through() {
    let result = measured(&lane("['ops', 'evictions', 'fs.open', 'speedup', 'changes']"));
    assert_eq!(refusal(result.at(1, |it| it.count("evictions", &[1]).count("changes", &[1]))), "");
}

#[test]
fn a_selection_or_a_crash_may_hide_a_counter_so_only_a_near_miss_is_refused() {
    assert_eq!(refusal(narrowed(&lane("['evictions']"), &[], &[1])), "");
    assert_eq!(refusal(narrowed(&lane("['l2_misses']"), &[], &[1]).count("l1_misses", &[1])), "");
    assert_eq!(refusal(measured(&lane("['evictions']")).crashed()), "");
    assert!(refusal(measured(&lane("['evictions']"))).contains("no column `evictions`"));
    assert!(refusal(narrowed(&lane("['speed_up']"), &[], &[1])).contains("`speedup`"));
}

#[test]
fn a_stage_is_refused_only_as_a_near_miss_of_one_that_is_not_shown() {
    let refusal = |columns: &str| {
        let rules =
            base_with(&format!("tables.t = {{ kind = 'stages', columns = {columns} }}")).rules;
        check_stages(&["parse", "load"].into(), &rules).err().map(|it| it.message)
    };
    assert_eq!(refusal("['prase']").unwrap(), "there is no stage `prase`; did you mean `parse`?");
    assert_eq!([refusal("['parse', 'retry']"), refusal("['load', 'loads']")], [None, None]);
}
