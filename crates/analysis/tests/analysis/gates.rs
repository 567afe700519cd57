use evidence_model::GateStatus::*;
use evidence_model::*;

use crate::script::*;

fn file(gate: &str) -> String {
    format!("axes.n = [10, 100, 1000]\n[variants.a]\n[variants.b]\n[gates.g]\n{gate}")
}

fn on_counts(gate: &str, counts: impl Fn(&Cell) -> Vec<u64>) -> (GateStatus, String) {
    verdict(counted(lane(&file(&format!("metric = 'ops'\n{gate}"))), counts))
}

#[test]
fn each_limit_passes_and_fails() {
    let linear = |cell: &Cell| vec![size(cell) as u64];
    for (gate, status) in [
        ("equals = 'n'", Pass),
        ("equals = 'n + 1'", Fail),
        ("max = 1000", Pass),
        ("max = 999", Fail),
        ("min = 10", Pass),
        ("min = 11", Fail),
        ("max = 100\nwhere.n.max = 100", Pass),
    ] {
        assert_eq!(on_counts(gate, linear).0, status, "{gate}");
    }
    assert_eq!(on_counts("max = 999", linear).1, "a n=1000: ops is 1,000, but must be at most 999");
}

#[test]
fn a_gate_applies_to_every_input() {
    let (status, why) = on_counts("equals = 54", |_| vec![54, 2, 54]);
    assert_eq!(
        (status, why.as_str()),
        (Fail, "a n=10: ops is 2 at input 1, but must be exactly 54")
    );
}

#[test]
fn nothing_passes_by_absence() {
    let gate = file("metric = 'ops'\nmax = 5");
    assert!(verdict(lane(&gate)).1.contains("never reported"));
    assert_eq!(verdict(lane(&gate)).0, Error);
    assert_eq!(on_counts("max = 5\nwhere.n = 7", |_| vec![1]).0, Error);
    assert_eq!(on_counts("max = 2\nslope_over = 'n'\nwhere.n.max = 100", |_| vec![1]).0, Error);

    let mut crashed = counted(lane(&gate), |_| vec![1]);
    crashed.record.cells[2].status = CellStatus::Timeout;
    assert_eq!(verdict(crashed), (Error, "a n=100: not measured: it timed out".into()));

    let mut unstable = counted(lane(&gate), |_| vec![1]);
    unstable.record.cells[0].counter_details.get_mut("ops").unwrap().unstable = Some([1, 2]);
    assert!(matches!(verdict(unstable), (Error, why) if why.contains("unstable")));
}

#[test]
fn only_the_selection_or_the_lack_of_times_skips_a_gate() {
    let small = || Selection { axes: [("n".into(), vec![10.into()])].into(), ..Default::default() };
    for gate in [
        "metric = 'ops'\nmax = 0\nwhere.n = 100",
        "metric = 'ops'\nmax = 0\nslope_over = 'n'",
        "metric = 'time.p50'\nmax = '1ns'",
    ] {
        assert_eq!(
            verdict(counted(selected(&file(gate), small()), |_| vec![1])).0,
            Skipped,
            "{gate}"
        );
    }
}

#[test]
fn a_budget_judges_the_figure_that_it_names() {
    let judge = |gate| {
        verdict(timed(lane(&file(gate)), 5, |_, _| {
            (1..=20).map(|it| f64::from(it) * 1e6).collect()
        }))
        .0
    };
    assert_eq!(judge("metric = 'time.p50'\nmax = '12ms'"), Pass);
    assert_eq!(judge("metric = 'time.p95'\nmax = '21ms'"), Pass);
    assert_eq!(judge("metric = 'time.p95'\nmax = '12ms'"), Fail);
    assert_eq!(judge("metric = 'time.mean'\nmax = '10ms'"), Fail);
}

#[test]
fn a_ratio_gate_fails_only_when_its_whole_interval_is_past_the_limit() {
    let result = |limit: f64| {
        let gate = file(&format!("metric = 'time.ratio'\nmax = {limit}"));
        timed(lane(&gate), 5, |cell, round| {
            vec![if cell.variant == "a" { 100.0 } else { 196.0 + 2.0 * round as f64 }]
        })
    };
    assert_eq!([3.0, 2.0, 1.5].map(|limit| verdict(result(limit)).0), [Pass, Inconclusive, Fail]);
    for (strict, status) in [(false, Status::Pass), (true, Status::Fail)] {
        let mut result = result(2.0);
        judge(&mut result, strict);
        assert_eq!(result.verdicts.status, status);
    }
}

#[test]
fn a_wrong_answer_fails_and_gets_no_ratio() {
    let mut result = timed(lane(&file("metric = 'time.p50'\nmax = '1s'")), 5, |_, _| vec![1.0]);
    result.record.cells[3].answer.hash = Some("1".repeat(64));
    judge(&mut result, false);
    assert_eq!((result.verdicts.status, result.verdicts.gates[0].status), (Status::Fail, Fail));
    assert_eq!(result.verdicts.gates[0].findings[0].cell, "b n=100");
    assert!(result.verdicts.comparisons.is_empty());
}

#[test]
fn percentiles_are_nearest_rank_and_real_samples() {
    let mut result = timed(lane("[variants.a]"), 2, |_, round| {
        (1..=5).map(|it| f64::from(it * 2 - round as i32) * 1001.0).collect()
    });
    judge(&mut result, false);
    let time = result.record.cells[0].time_ns.clone().unwrap();
    assert_eq!(
        [time.min, time.p50, time.p95, time.max, time.mean],
        [1001.0, 5005.0, 10010.0, 10010.0, 5505.5]
    );
    assert!(
        time.p95_is_max && time.p50_ci.is_some_and(|[low, high]| low <= 5005.0 && high >= 5005.0)
    );
}

#[test]
fn an_open_total_keeps_a_wide_ratio_gate_open_though_the_median_is_open_too() {
    let with_slowest_call = |factor: f64| {
        let result = timed(lane(&file("metric = 'time.ratio'\nmax = 1.3")), 6, |cell, round| {
            let is_new = cell.variant == "b";
            let usual = if is_new && round % 2 == 0 { 1150.0 } else { 1000.0 };
            vec![usual, usual, if is_new && round == 3 { usual * factor } else { usual }]
        });
        verdict(result).0
    };
    assert_eq!([with_slowest_call(1.0), with_slowest_call(30.0)], [Pass, Inconclusive]);
}
