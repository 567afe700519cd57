//! Counters that may move a little.

use evidence_model::{GateStatus, LaneResult};

use crate::accepted::{accept, held_to, judged};
use crate::changes::described;
use crate::edits::*;
use crate::script::verdict;

fn tolerant(ops: u64) -> LaneResult {
    base_with("tolerance.ops = '1%'").count("ops", &[ops])
}

fn repeated(result: LaneResult, first: &[u64], second: &[u64]) -> LaneResult {
    result.count("ops", first).detail("ops", |detail| {
        (detail.unstable, detail.repeat) = (Some([first[0], second[0]]), second.into());
    })
}

#[test]
fn a_move_within_the_tolerance_is_no_change_and_one_past_it_is() {
    assert_eq!(described(tolerant(1_400_000), tolerant(1_400_004)), [""; 0]);
    assert_eq!(held_to(tolerant(1000), tolerant(990)), ["pass"]);
    assert_eq!(described(tolerant(1000), tolerant(1011)), ["worse: ops went from 1,000 to 1,011"]);
    assert_eq!(held_to(tolerant(1000), tolerant(989))[0], "fail");
}

#[test]
fn a_tolerance_covers_only_its_own_counter_and_never_its_absence() {
    assert_eq!(
        held_to(tolerant(9).count("rows", &[999]), tolerant(9).count("rows", &[1000]))[0],
        "fail"
    );
    assert_eq!(held_to(tolerant(1000), tolerant(1000).without("ops"))[0], "fail");
}

#[test]
fn accepting_again_cannot_hide_a_slow_drift() {
    let accepted = accept([tolerant(1000), tolerant(1008)]);
    assert_eq!(accepted, accept([tolerant(1000)]));
    assert_eq!(judged(&accepted, tolerant(1016))[0], "fail");
    assert_eq!(judged(&accept([tolerant(1000), tolerant(1016)]), tolerant(1016)), ["pass"]);
}

#[test]
fn repeats_are_unstable_only_past_the_tolerance_at_any_input() {
    let old = || tolerant(0).count("ops", &[1000, 1000]);
    assert_eq!(held_to(old(), repeated(old(), &[1000, 1000], &[1003, 998])), ["pass"]);
    let findings = held_to(old(), repeated(old(), &[1000, 1000], &[1003, 1500]));
    assert!(findings[0] == "error" && findings[1].contains("1,000 in one repeat and 1,500"));
}

#[test]
fn a_gates_limit_is_not_loosened_and_repeats_must_agree_on_it() {
    let status = |first, second| {
        let lane = base_with("tolerance.ops = '1%'\ngates.g = { metric = 'ops', max = 1000 }");
        verdict(repeated(lane, &[first], &[second])).0
    };
    assert_eq!(
        [status(998, 1000), status(1001, 1002), status(1000, 1001)],
        [GateStatus::Pass, GateStatus::Fail, GateStatus::Error]
    );
}
